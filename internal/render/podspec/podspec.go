// Package podspec parses and validates Juju's Kubernetes pod spec. It reads version 2, version 3 and the legacy format, and
// converts them all to version 3. Its errors never quote a secret. Package podspecplan renders the result into objects.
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

// MaxBytes is the maximum combined size of a pod spec and its resources file. It also limits the size of each file with its
// YAML aliases expanded.
const MaxBytes = 1 << 20

// Document is a parsed pod spec, converted to version 3.
type Document struct {
	Spec
	// OmitService is the legacy format's omitServiceFrontend, which version 3 cannot express.
	OmitService bool
	// Notes lists the fields that were accepted but have no effect.
	Notes []plan.Note
	// Paths maps the parts of Spec to their paths in the original files.
	Paths Paths

	// decodeErrs holds the errors from decoding. The fields that they name were left empty.
	decodeErrs field.ErrorList
}

// Parse parses a pod spec and its optional resources file. Even if there are errors, it returns as much of the Document as it
// could read. The Document is nil if nothing could be read.
func Parse(spec, resources []byte) (*Document, field.ErrorList) {
	doc := &Document{}
	tree, errs := doc.mergeFiles(spec, resources)
	if len(errs) > 0 {
		return nil, errs
	}
	d := &decoder{}
	switch version := tree["version"]; version {
	case json.Number("3"):
		doc.Paths.version = 3
		d.decode(tree, &doc.Spec, nil)
	case json.Number("2"):
		doc.fromV2(decodeAs[specV2](d, tree, nil))
	case json.Number("0"), nil:
		doc.fromLegacy(decodeAs[specLegacy](d, tree, nil))
	default:
		return nil, field.ErrorList{field.Invalid(field.NewPath("version"), field.OmitValueType{}, "must be the number 2 or 3, with no quotes, or absent for the legacy format")}
	}
	if doc.OmitServiceFrontend {
		doc.addNote("omitServiceFrontend", "only the legacy format honours this field: use the Service type omit instead")
	}
	doc.Version, doc.OmitServiceFrontend = 3, false
	doc.decodeErrs = d.errs
	for _, err := range d.errs {
		if doc.Paths.version == 0 && err.Detail == unknownKey {
			err.Detail += " in the legacy format: is the line \"version: 2\" missing?"
		}
	}
	return doc, validate.Truncate(append(slices.Clip(d.errs), doc.DropFollowOnErrors(doc.validate())...))
}

// YAML returns the document as a pod spec file of version 3.
func (doc *Document) YAML() ([]byte, error) { return yaml.Marshal(doc.Spec) }

// DropFollowOnErrors removes the errors about fields that could not be decoded. Such a field is empty, so further errors about
// it would be misleading.
func (doc *Document) DropFollowOnErrors(errs field.ErrorList) field.ErrorList {
	return slices.DeleteFunc(errs, func(err *field.Error) bool {
		return slices.ContainsFunc(doc.decodeErrs, func(cause *field.Error) bool {
			rest, within := strings.CutPrefix(err.Field, cause.Field)
			return within && (rest == "" || rest[0] == '.' || rest[0] == '[')
		})
	})
}

func (doc *Document) addNote(where, why string) {
	doc.Notes = append(doc.Notes, plan.Note{Field: where, Why: why})
}

// Paths returns the path that a part of a Spec had in the original files, so that errors name the fields that the user wrote.
type Paths struct {
	version int
	// containers is the length of a legacy spec's list "containers". The remaining containers came from "initContainers".
	containers int
}

// Container returns the path of the container at index i.
func (p Paths) Container(i int) *field.Path {
	if p.version == 0 && i >= p.containers {
		return field.NewPath("initContainers").Index(i - p.containers)
	}
	return field.NewPath("containers").Index(i)
}

// Volume returns the path of a container's volume at index i.
func (p Paths) Volume(container, i int) *field.Path {
	return p.Container(container).Child(p.keyForVersion("files", "volumeConfig")).Index(i)
}

// Resource returns the path of a key of kubernetesResources.
func (p Paths) Resource(key string) *field.Path {
	if p.version == 0 {
		return field.NewPath(key)
	}
	return field.NewPath("kubernetesResources", key)
}

// Entry returns the path of a CRD or a webhook configuration. Version 3 has them in lists, and older versions in maps.
func (p Paths) Entry(key string, i int, name string) *field.Path {
	if p.version < 3 {
		return p.Resource(key).Key(name)
	}
	return p.Resource(key).Index(i)
}

// Role returns the path of a ServiceAccount's role at index i.
func (p Paths) Role(account *field.Path, i int) *field.Path {
	if p.version < 3 {
		return account
	}
	return account.Child("roles").Index(i)
}

// Body returns the path of an Entry's content. Version 3 has the content under key. In older versions, the entry is the
// content.
func (p Paths) Body(entry *field.Path, key string) *field.Path {
	if p.version < 3 {
		return entry
	}
	return entry.Child(key)
}

// pod returns the path of the Pod's settings. It is nil in the legacy format, which has those keys at the top level.
func (p Paths) pod() *field.Path {
	if p.version == 0 {
		return nil
	}
	return p.Resource("pod")
}

func (p Paths) keyForVersion(older, current string) string {
	if p.version < 3 {
		return older
	}
	return current
}
