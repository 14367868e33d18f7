package apiupgrade

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields: true"

func upgradeCRD(g Gomega, group, fields string) (crd *apiextensionsv1.CustomResourceDefinition, notes []string) {
	spec, err := CRDSpec(sandboxtest.Decode[apiextensionsv1beta1.CustomResourceDefinitionSpec](
		`{group: ` + group + `, version: v1, scope: Cluster, names: {kind: A, plural: as}, ` + fields + `}`))
	g.Expect(err).NotTo(HaveOccurred())
	crd = &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "as." + group}, Spec: *spec}
	g.Expect(RepairCRD(crd, field.NewPath("crd"), func(_ *field.Path, why string) { notes = append(notes, why) })).To(BeEmpty())
	return crd, notes
}

func TestRepairCRDMakesSchemasStructural(t *testing.T) {
	for _, tc := range []struct{ old, wanted, note string }{
		{`{properties: {a: {type: string}}}`, `{type: object, ` + preserveUnknown + `, properties: {a: {type: string}}}`, ""},
		{`{description: any}`, `{description: any, ` + preserveUnknown + `}`, ""},
		{`{type: array}`, `{type: array, items: {` + preserveUnknown + `}}`, ""},
		{`{items: [{type: string}]}`, `{type: array, items: {` + preserveUnknown + `}}`, "by their position"},
		{`{anyOf: [{type: string}, {type: integer}]}`, `{x-kubernetes-int-or-string: true}`, ""},
		{`{additionalProperties: {items: {type: string}}}`, `{type: object, ` + preserveUnknown + `, additionalProperties: {type: array, items: {type: string}}}`, ""},
		{`{properties: {a: {type: string}}, additionalProperties: false}`, `{type: object, ` + preserveUnknown + `, properties: {a: {type: string}}}`, "additionalProperties"},
		{`{type: object, oneOf: [{required: [a]}]}`, `{type: object, ` + preserveUnknown + `, oneOf: [{required: [a]}]}`, ""},
		{`{oneOf: [{type: object}, {type: boolean}]}`, `{` + preserveUnknown + `}`, "oneOf"},
	} {
		g := NewWithT(t)
		crd, notes := upgradeCRD(g, "b.example", `validation: {openAPIV3Schema: {properties: {spec: `+tc.old+`}}}`)
		g.Expect(yaml.Marshal(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)).To(MatchYAML(`{type: object, `+preserveUnknown+`, properties: {spec: `+tc.wanted+`}}`), tc.old)
		g.Expect(strings.Join(notes, "")).To(And(ContainSubstring(tc.note), WithTransform(func(s string) bool { return s == "" }, Equal(tc.note == ""))), tc.old)
	}
}

func TestRepairCRDFixesTheRootSchema(t *testing.T) {
	g := NewWithT(t)
	crd, notes := upgradeCRD(g, "b.k8s.io", `preserveUnknownFields: false, subresources: {status: {}},
		versions: [{name: v1, served: true, storage: true}, {name: v2, served: true, storage: false}],
		validation: {openAPIV3Schema: {properties: {kind: {}, metadata: {properties: {name: {maxLength: 9}, labels: {}}}}}}`)
	g.Expect(notes).To(HaveLen(2))
	g.Expect(crd.Annotations).To(HaveKeyWithValue("api-approved.kubernetes.io", HavePrefix("unapproved")))
	g.Expect(crd.Spec.Versions[1].Subresources.Status).NotTo(BeNil())
	g.Expect(yaml.Marshal(crd.Spec.Versions[1].Schema.OpenAPIV3Schema)).To(MatchYAML(
		`{type: object, properties: {kind: {type: string}, metadata: {type: object, properties: {name: {type: string, maxLength: 9}}}}}`))
}
