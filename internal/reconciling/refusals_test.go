package reconciling

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestARefusedWriteIsSpacedOut(t *testing.T) {
	g, now, writes := NewWithT(t), time.Unix(1e9, 0), 0
	var refusals Refusals
	try := func(attempt string) (time.Duration, error) {
		return refusals.Try(client.ObjectKey{Name: "box"}, attempt, now, func() error { writes++; return fmt.Errorf("request %d", writes) })
	}
	for range 6000 {
		wait, err := try("first")
		g.Expect(err).To(MatchError(fmt.Sprint("request ", writes)))
		g.Expect(wait).To(And(BeNumerically(">", 0), BeNumerically("<=", MaxBackoff)))
		now = now.Add(10 * time.Millisecond)
	}
	g.Expect(writes).To(Equal(13), "in one minute")

	_, err := try("changed")
	g.Expect(err).To(MatchError("request 14"))
}
