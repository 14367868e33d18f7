package activity

import (
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/link"
)

var key, awake = client.ObjectKey{Namespace: "team", Name: "box"}, link.Wakefulness{Awake: true}

func TestAStreamThatOpensDuringAReconcileWaitsForOneThatKnowsOfIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, tracker, reconciles := NewWithT(t), &Tracker{}, 0
		g.Expect(tracker.Open(key, "id")).Error().To(MatchError(ErrStandby))
		tracker.Start(func(client.ObjectKey) { reconciles++ }, time.Now)
		tracker.Publish(key, "id", awake, time.Now())

		g.Expect(tracker.Observe(key).InUse).To(BeFalse())
		stream, err := tracker.Open(key, "id")
		g.Expect(reconciles, err).To(Equal(1))
		verdicts := make(chan link.Wakefulness, 1)
		go func() { verdicts <- stream.Await(t.Context(), link.Wakefulness{}) }()
		tracker.Publish(key, "id", link.Wakefulness{}, time.Time{}) // The reconcile has put the Sandbox to sleep.
		tracker.Publish(key, "another copy", awake, time.Time{})
		synctest.Wait()
		g.Expect(verdicts).To(BeEmpty())

		g.Expect(tracker.Observe(key).InUse).To(BeTrue())
		tracker.Publish(key, "id", awake, time.Now())
		g.Expect(<-verdicts).To(Equal(awake))

		second, err := tracker.Open(key, "id")
		g.Expect(second.Await(t.Context(), link.Wakefulness{}), err).To(Equal(awake))
		stream.Close()
		second.Close()
		g.Expect(reconciles).To(Equal(1), "a Sandbox that is awake needs no reconcile for a call")
		g.Expect(tracker.Observe(key)).To(And(HaveField("InUse", false), HaveField("LastUsed", time.Now())))
		tracker.Forget(key)
		g.Expect(tracker.sandboxes).To(BeEmpty())
	})
}
