// Package podspec reads Juju's Kubernetes pod spec, in version 2, version 3 or the legacy
// format, and gives it as version 3. It is pure, and no error of its quotes a secret.
package podspec

import (
	"encoding/json"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

// MaxBytes is the most that the files may take together, also with their aliases expanded.
const MaxBytes = validate.MaxBytes

// Document is a pod spec as version 3.
type Document struct {
	Spec
	// OmitService is the legacy format's wish, which version 3 has no way to say.
	OmitService bool
	// Notes names what was read, and has no effect.
	Notes []plan.Note
	// Paths says where a part of Spec stood in the files.
	Paths Paths

	// misread lists the values that were of the wrong type, and so are empty.
	misread field.ErrorList
}

// Parse reads a spec and, if there is one, its file of resources. With errors it still
// returns as much as it could read, unless that is nothing.
func Parse(spec, resources []byte) (*Document, field.ErrorList) {
	doc := &Document{}
	tree, errs := doc.merge(spec, resources)
	if len(errs) > 0 {
		return nil, errs
	}
	d := &decoder{}
	switch version := tree["version"]; version {
	case json.Number("3"):
		doc.Paths.version = 3
		d.decode(tree, &doc.Spec, nil)
	case json.Number("2"):
		doc.fromV2(decoded[specV2](d, tree, nil))
	case json.Number("0"), nil:
		doc.fromLegacy(decoded[specLegacy](d, tree, nil))
	default:
		return nil, field.ErrorList{field.Invalid(field.NewPath("version"), field.OmitValueType{}, "must be the number 2 or 3, with no quotes, or absent for the legacy format")}
	}
	if doc.OmitServiceFrontend {
		doc.note("omitServiceFrontend", "only the legacy format honours it: ask for the Service type omit")
	}
	doc.Version, doc.OmitServiceFrontend, doc.misread = 3, false, d.errs
	for _, err := range d.errs {
		if doc.Paths.version == 0 && err.Detail == unknownKey {
			err.Detail += " in the legacy format: is the line \"version: 2\" missing?"
		}
	}
	return doc, validate.Cap(append(slices.Clip(d.errs), doc.Fresh(doc.validate())...))
}

// YAML returns the document as a file of version 3.
func (doc *Document) YAML() ([]byte, error) { return yaml.Marshal(doc.Spec) }

// Fresh drops the errors that only follow from a value of the wrong type.
func (doc *Document) Fresh(errs field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		return slices.ContainsFunc(doc.misread, func(cause *field.Error) bool {
			rest, within := strings.CutPrefix(err.Field, cause.Field)
			return within && (rest == "" || rest[0] == '.' || rest[0] == '[')
		})
	})
}

func (doc *Document) note(where, why string) {
	doc.Notes = append(doc.Notes, plan.Note{Field: where, Why: why})
}

// Paths names the parts of a Spec as its files did.
type Paths struct {
	version int
	// containers is how many of a legacy spec's are not from initContainers.
	containers int
}

// Container is the path of one.
func (p Paths) Container(i int) *field.Path {
	if p.version == 0 && i >= p.containers {
		return field.NewPath("initContainers").Index(i - p.containers)
	}
	return field.NewPath("containers").Index(i)
}

// Volume is the path of one of a container's.
func (p Paths) Volume(container, i int) *field.Path {
	return p.Container(container).Child(p.key("files", "volumeConfig")).Index(i)
}

// Resource is the path of a key of kubernetesResources.
func (p Paths) Resource(key string) *field.Path {
	if p.version == 0 {
		return field.NewPath(key)
	}
	return field.NewPath("kubernetesResources", key)
}

// Entry is the path of a CRD or a webhook configuration.
func (p Paths) Entry(key string, i int, name string) *field.Path {
	if p.version < 3 {
		return p.Resource(key).Key(name)
	}
	return p.Resource(key).Index(i)
}

// Role is the path of one of an account's.
func (p Paths) Role(account *field.Path, i int) *field.Path {
	if p.version < 3 {
		return account
	}
	return account.Child("roles").Index(i)
}

// Body is the path of the part of an Entry that older versions have in its place.
func (p Paths) Body(entry *field.Path, key string) *field.Path {
	if p.version < 3 {
		return entry
	}
	return entry.Child(key)
}

// pod is nil in the legacy format, which has those keys at the top.
func (p Paths) pod() *field.Path {
	if p.version == 0 {
		return nil
	}
	return p.Resource("pod")
}

func (p Paths) key(older, present string) string {
	if p.version < 3 {
		return older
	}
	return present
}
