// Package validate wraps Kubernetes' validators, so that they return errors that name a field.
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

// Name checks that a name is not empty, and that valid finds no problem with it.
func Name(path *field.Path, name string, valid func(string) []string) field.ErrorList {
	if name == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	if problems := valid(name); len(problems) > 0 {
		problem, _, _ := strings.Cut(problems[0], " (e.g. ") // The rest holds examples and a regular expression.
		return field.ErrorList{field.Invalid(path, name, problem)}
	}
	return nil
}

// Required checks that a value is not empty.
func Required(path *field.Path, value string) field.ErrorList {
	if value == "" {
		return field.ErrorList{field.Required(path, "")}
	}
	return nil
}

// Keys checks the keys of a ConfigMap's or Secret's data.
func Keys[V any](path *field.Path, data map[string]V) (errs field.ErrorList) {
	for _, key := range slices.Sorted(maps.Keys(data)) {
		errs = append(errs, Name(path.Key(key), key, validation.IsConfigMapKey)...)
	}
	return errs
}

// OneOf checks that a value is empty, or is one of the known values.
func OneOf[T ~string](path *field.Path, value T, known ...T) field.ErrorList {
	if value == "" || slices.Contains(known, value) {
		return nil
	}
	return field.ErrorList{field.NotSupported(path, value, known)}
}

// Port checks that a port number is in the valid range.
func Port(path *field.Path, port int32) field.ErrorList {
	if problems := validation.IsValidPortNum(int(port)); len(problems) > 0 {
		return field.ErrorList{field.Invalid(path, port, problems[0])}
	}
	return nil
}

// Metadata checks the labels and annotations under path. The errors are sorted.
func Metadata(path *field.Path, labels, annotations map[string]string) field.ErrorList {
	return Sorted(append(metavalidation.ValidateLabels(labels, path.Child("labels")), apivalidation.ValidateAnnotations(annotations, path.Child("annotations"))...))
}

// Sorted sorts errors in place and returns them. Use it for errors from an iteration over a map, so that the message is
// deterministic.
func Sorted(errs field.ErrorList) field.ErrorList {
	slices.SortFunc(errs, func(a, b *field.Error) int { return cmp.Compare(a.Error(), b.Error()) })
	return errs
}

// Unique is a set of values that detects duplicates. Create it as Unique{}.
type Unique map[string]bool

// Add records a value, and returns an error if the value was added before. An empty value never counts as a duplicate.
func (u Unique) Add(path *field.Path, value string) field.ErrorList {
	if u[value] && value != "" {
		return field.ErrorList{field.Duplicate(path, value)}
	}
	u[value] = true
	return nil
}

// MaxErrors is the maximum number of errors that are reported for one document. The time to aggregate errors grows
// quadratically with their number.
const MaxErrors = 200

// Truncate returns the first MaxErrors errors.
func Truncate(errs field.ErrorList) field.ErrorList { return errs[:min(len(errs), MaxErrors)] }
