// Package erdaplan renders an Erda into a plan of Kubernetes objects, and derives the Erda's status. It makes no API calls.
package erdaplan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

const (
	maxComponents = 100
	maxSpecBytes  = 1 << 20
)

type renderer struct {
	plan.Builder
	erda       *erda.Erda
	existing   plan.Mounts
	components []*component
}

// unit holds what a component and a job have in common. Each has exactly one container.
type unit struct {
	erda.Container
	// name is the name of the unit's objects.
	name string
	path *field.Path
	// displayName identifies the unit in notes.
	displayName string
	stage       plan.Stage
	// labels are set on all of the unit's objects.
	labels labels.Set
}

// Render returns the plan for an Erda, or all the errors in its spec. existing describes the PVCs that already exist, so that
// each of them stays mounted at the same path.
func Render(source *erda.Erda, existing plan.Mounts) (*plan.Plan, error) {
	if source.Unreadable.Spec != "" {
		return nil, errors.New(source.Unreadable.Spec)
	}
	// The spec was decoded from JSON, so encoding cannot fail.
	if encoded, _ := json.Marshal(source.Spec); len(encoded) > maxSpecBytes {
		return nil, fmt.Errorf("spec: the size is %d bytes, and the limit is 1 MiB", len(encoded))
	}
	r := &renderer{erda: source.DeepCopy(), existing: existing}
	r.collectComponents()
	if len(r.components) > maxComponents {
		return nil, fmt.Errorf("spec.applications: there are %d components, and the limit is %d", len(r.components), maxComponents)
	}
	// Configurations come first, because another component or a job may use them too.
	for _, c := range r.components {
		r.addConfigurations(c)
	}
	for _, c := range r.components {
		r.addComponent(c)
	}
	names := validate.Unique{}
	for i := range r.erda.Spec.Jobs {
		job, path := &r.erda.Spec.Jobs[i], field.NewPath("spec", "jobs").Index(i)
		if errs := names.Add(path.Child("name"), job.Name); len(errs) > 0 {
			r.AddErrors(errs...)
			continue
		}
		r.addJob(job, path)
	}
	return r.Plan()
}

// collectComponents validates the applications, and stores their components in r.components.
func (r *renderer) collectComponents() {
	applications, names := validate.Unique{}, validate.Unique{}
	for i := range r.erda.Spec.Applications {
		app, path := &r.erda.Spec.Applications[i], field.NewPath("spec", "applications").Index(i)
		r.AddErrors(slices.Concat(
			validate.Name(path.Child("name"), app.Name, validation.IsValidLabelValue), applications.Add(path.Child("name"), app.Name),
			validate.Metadata(path, app.Labels, app.Annotations), checkEnvs(path, app.Envs),
		)...)
		https := r.parseBoolAnnotation(path, app.Annotations, erda.SSLAnnotation)
		for j := range app.Components {
			c := r.newComponent(app, &app.Components[j], path.Child("components").Index(j))
			c.https = https
			if errs := names.Add(c.path.Child("name"), c.name); len(errs) > 0 {
				r.AddErrors(errs...)
				continue
			}
			r.components = append(r.components, c)
		}
	}
}

func (r *renderer) metadata(u *unit, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.erda.Namespace, Name: name, Labels: maps.Clone(u.labels)}
}

// addUnitNote records that a field of a component or job is not applied as written.
func (r *renderer) addUnitNote(u *unit, path *field.Path, why string) {
	r.AddNote(strings.TrimPrefix(path.String(), u.path.String()+".")+" of "+u.displayName, why)
}

// parseBoolAnnotation parses an annotation whose value is true or false. A missing annotation is false.
func (r *renderer) parseBoolAnnotation(path *field.Path, annotations map[string]string, key string) bool {
	value, err := strconv.ParseBool(cmp.Or(annotations[key], "false"))
	if err != nil {
		r.AddErrors(field.Invalid(path.Child("annotations").Key(key), annotations[key], "must be true or false"))
	}
	return value
}

func operatorLabels() labels.Set {
	return labels.Set{erda.OperatorLabel: "true", erda.DocumentOperatorLabel: "true"}
}
