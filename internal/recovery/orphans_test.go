package recovery

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestAnOrphanCountsOnlyForAWhileAfterLostWrites(t *testing.T) {
	g, found, start := NewWithT(t), &orphans{}, time.Unix(1, 0)
	name := client.ObjectKey{Namespace: "team", Name: "box"}
	found.record("east", sets.New(name), start)
	g.Expect(found.hosts(name, start)).To(BeEmpty(), "with no restore, a workload of that name is a new one")

	found.noteLostWrites()
	g.Expect(found.hosts(name, start.Add(window))).To(ConsistOf("east"))
	g.Expect(found.hosts(client.ObjectKey{Namespace: "other", Name: "box"}, start)).To(BeEmpty())
	g.Expect(found.hosts(name, start.Add(window+time.Second))).To(BeEmpty())
}
