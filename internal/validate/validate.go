// Package check turns the verdicts of Kubernetes' validators into errors that name a field. It is pure.
package validate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Name checks a name that is required.
func Name(path *field.Path, name string, valid func(string) []string) field.ErrorList {
	if name == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	if problems := valid(name); len(problems) > 0 {
		problem, _, _ := strings.Cut(problems[0], " (e.g. ") // what follows is a regular expression
		return field.ErrorList{field.Invalid(path, name, problem)}
	}
	return nil
}

// Keys checks those of a ConfigMap's or Secret's data.
func Keys[V any](path *field.Path, data map[string]V) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		errs = append(errs, Name(path.Key(key), key, validation.IsConfigMapKey)...)
	}
	return errs
}

// OneOf checks a value that may also be empty.
func OneOf[T ~string](path *field.Path, value T, known ...T) field.ErrorList {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, known)}
}

// Port checks a port's number.
func Port(path *field.Path, port int32) field.ErrorList {
	if problems := validation.IsValidPortNum(int(port)); len(problems) > 0 {
		return field.ErrorList{field.Invalid(path, port, problems[0])}
	}
	return nil
}

// Metadata checks the labels and annotations under path. The errors come in the same order each time.
func Metadata(path *field.Path, labels, annotations map[string]string) field.ErrorList {
	return Sorted(append(metavalidation.ValidateLabels(labels, path.Child("labels")), apivalidation.ValidateAnnotations(annotations, path.Child("annotations"))...))
}

// Sorted orders errors that came from a walk through a map.
func Sorted(errs field.ErrorList) field.ErrorList {
	slices.SortFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errs
}

// Unique finds repeats. The zero value has seen nothing.
type Unique map[string]bool

// Add returns an error if it has seen the value.
func (u *Unique) Add(path *field.Path, value string) field.ErrorList {
	if (*u)[value] && value != "" {
		return field.ErrorList{field.Duplicate(path, value)}
	}
	if *u == nil {
		*u = Unique{}
	}
	(*u)[value] = true
	return nil
}

// MaxErrors is how many are reported of one document. Joining them takes time that grows with their square.
const MaxErrors = 200

// Cap drops those past MaxErrors.
func Cap(errs field.ErrorList) field.ErrorList { return errs[:min(len(errs), MaxErrors)] }
