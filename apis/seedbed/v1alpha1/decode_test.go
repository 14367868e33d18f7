package v1alpha1

import (
	"encoding/json"
	"fmt"
	"testing"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/resource"
)

func TestAValueThatGoCannotDecodeDoesNotSpoilItsList(t *testing.T) {
	g := NewWithT(t)
	var quotas FleetQuotaList
	g.Expect(json.Unmarshal([]byte(`{"items":[{"spec":{"hard":{"cpu":"1e1.5","memory":"1Gi"}}},{"metadata":{"name":"good"}}]}`), &quotas)).To(Succeed())
	g.Expect(quotas.Items[0].Spec.Hard).To(Equal(Resources{"cpu": {}, "memory": resource.MustParse("1Gi")}))
	g.Expect(quotas.Items[1].Name).To(Equal("good"))

	const badTime = `"2030-01-01t00:00:00z"`
	var seeds SeedList
	g.Expect(json.Unmarshal([]byte(`{"items":[{"status":{"clusterID":"kept","inheritedTime":`+badTime+`}}]}`), &seeds)).To(Succeed())
	g.Expect(seeds.Items[0].Status.ClusterID).To(Equal("kept"))
	for _, list := range []any{&FleetList{}, &SeedletList{}} {
		g.Expect(json.Unmarshal([]byte(`{"items":[{"status":{"conditions":[{"lastTransitionTime":`+badTime+`}]}}]}`), list)).To(Succeed())
	}
}

// FuzzDecode checks that no string in the place of a quantity or a time fails the decoding of its object.
func FuzzDecode(f *testing.F) {
	f.Add("1e-999")
	f.Add("2030-01-01T00:00:00Z")
	f.Fuzz(func(t *testing.T, text string) {
		value, _ := json.Marshal(text)
		data := fmt.Appendf(nil, `{"spec":{"hard":{"cpu":%[1]s},"storage":[{"size":%[1]s}]},"status":{"free":{"cpu":%[1]s},"inheritedTime":%[1]s}}`, value)
		for _, obj := range []any{&Seed{}, &FleetQuota{}, &PodSpecApp{}} {
			NewWithT(t).Expect(json.Unmarshal(data, obj)).To(Succeed())
		}
	})
}
