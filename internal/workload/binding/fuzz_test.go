package binding

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// FuzzOfCopy checks that a binding which is accepted from a spoke can be stored on a workload, and reads back unchanged.
func FuzzOfCopy(f *testing.F) {
	f.Add(`{"id":"a","attempt":1,"origin":"b","demand":{"cpu":1},"failover":{"mode":"Fenced","after":"1m"},"next":{"seed":"west"}}`)
	f.Fuzz(func(t *testing.T, annotation string) {
		obj := &metav1.PartialObjectMetadata{}
		obj.SetLabels(map[string]string{seedbed.SeedLabel: "east", seedbed.DatacenterLabel: "default", seedbed.BindingIDLabel: "a"})
		obj.SetAnnotations(map[string]string{seedbed.BindingAnnotation: annotation})
		if b, valid := OfCopy(obj, "east"); valid {
			b.Attach(obj)
			stored, _ := Of(obj)
			NewWithT(t).Expect(stored.Annotations()).To(Equal(b.Annotations()))
		}
	})
}
