package doctor

import (
	"testing"

	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podfields"
)

func TestFeaturesThatASpokeLacksAreNamed(t *testing.T) {
	g, all := NewWithT(t), podfields.OfVersion(newestTested)
	g.Expect(spokeFeatures{}.check("Seed a", all)).To(BeEmpty(), "nothing is known before the seedlet has reported")
	g.Expect(spokeFeatures{&seedbed.NodeReport{DefaultStorage: true}, all}.check("Seed a", nil)).To(BeEmpty())
	g.Expect(spokeFeatures{&seedbed.NodeReport{}, all[1:]}.check("Seed a", []string{"volumes.image"})).To(HaveExactElements(
		HaveField("Message", ContainSubstring("Seed a has no default StorageClass")), HaveField("Message", ContainSubstring(all[0]+", volumes.image,")),
	))
}
