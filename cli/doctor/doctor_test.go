package doctor

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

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

func TestTheProbeTellsAnOpenConnectionFromABlockedOne(t *testing.T) {
	g, server := NewWithT(t), httptest.NewServer(http.NotFoundHandler())
	address := server.Listener.Addr().String()
	impatient, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()

	g.Expect(AwaitConnection(impatient, AwaitBlocked, address)).To(Equal(probeMissedCode))
	g.Expect(AwaitConnection(t.Context(), AwaitOpen, address)).To(BeZero())
	server.Close()
	g.Expect(AwaitConnection(t.Context(), AwaitBlocked, address)).To(BeZero())
}
