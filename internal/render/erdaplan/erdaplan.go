// Package erdaplan turns an Erda into its objects. It is pure.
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

// unit is a component or a job, each of which has one container.
type unit struct {
	erda.Container
	// name is that of its objects.
	name  string
	path  *field.Path
	title string
	stage plan.Stage
	// labels go on all its objects.
	labels labels.Set
}

// Render returns the Erda's objects, or all that is wrong with it. Each existing claim stays with its mount path.
func Render(source *erda.Erda, existing plan.Mounts) (*plan.Plan, error) {
	if source.Unreadable.Spec != "" {
		return nil, errors.New(source.Unreadable.Spec)
	}
	if encoded, _ := json.Marshal(source.Spec); len(encoded) > maxSpecBytes { // it was decoded from JSON
		return nil, fmt.Errorf("spec: it takes %d bytes, and the limit is 1 MiB", len(encoded))
	}
	r := &renderer{erda: source.DeepCopy(), existing: existing}
	if r.gather(); len(r.components) > maxComponents {
		return nil, fmt.Errorf("spec.applications: there are %d components, and the limit is %d", len(r.components), maxComponents)
	}
	for _, c := range r.components { // first, since another component or a job may use them too
		r.configurations(c)
	}
	for _, c := range r.components {
		r.component(c)
	}
	var names validate.Unique
	for i := range r.erda.Spec.Jobs {
		job, path := &r.erda.Spec.Jobs[i], field.NewPath("spec", "jobs").Index(i)
		if errs := names.Add(path.Child("name"), job.Name); len(errs) > 0 {
			r.Refuse(errs...)
			continue
		}
		r.job(job, path)
	}
	return r.Plan()
}

// gather lists the components, each with what it inherits.
func (r *renderer) gather() {
	var applications, names validate.Unique
	for i := range r.erda.Spec.Applications {
		app, path := &r.erda.Spec.Applications[i], field.NewPath("spec", "applications").Index(i)
		r.Refuse(slices.Concat(
			validate.Name(path.Child("name"), app.Name, validation.IsValidLabelValue), applications.Add(path.Child("name"), app.Name),
			validate.Metadata(path, app.Labels, app.Annotations), checkEnvs(path, app.Envs),
		)...)
		secure := r.flag(path, app.Annotations, erda.SSLAnnotation)
		for j := range app.Components {
			c := r.newComponent(app, &app.Components[j], path.Child("components").Index(j))
			c.secure = secure
			if errs := names.Add(c.path.Child("name"), c.name); len(errs) > 0 {
				r.Refuse(errs...)
				continue
			}
			r.components = append(r.components, c)
		}
	}
}

func (r *renderer) metadata(u *unit, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: r.erda.Namespace, Name: name, Labels: maps.Clone(u.labels)}
}

// skip notes a field of a component or job that has no effect.
func (r *renderer) skip(u *unit, path *field.Path, why string) {
	r.Note(strings.TrimPrefix(path.String(), u.path.String()+".")+" of "+u.title, why)
}

// flag reads an annotation that is true or false.
func (r *renderer) flag(path *field.Path, annotations map[string]string, key string) bool {
	value, err := strconv.ParseBool(cmp.Or(annotations[key], "false"))
	if err != nil {
		r.Refuse(field.Invalid(path.Child("annotations").Key(key), annotations[key], "must be true or false"))
	}
	return value
}

func operatorLabels() labels.Set {
	return labels.Set{erda.OperatorLabel: "true", erda.DocumentOperatorLabel: "true"}
}
