package direct

import (
	"context"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	testingclock "k8s.io/utils/clock/testing"

	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestCreateWithUnknownOutcomeStaysInFlight(t *testing.T) {
	start := time.Unix(1e9, 0)
	for _, tc := range []struct {
		name       string
		result     error
		unrecorded time.Time
		pending    bool
	}{
		{name: "answered"},
		{name: "refused", result: apierrors.NewBadRequest("no")},
		{name: "unanswered", result: context.DeadlineExceeded, pending: true},
		{name: "timed out in the server", result: apierrors.NewTimeoutError("slow", 0), pending: true},
		{name: "perhaps sent by an earlier process", unrecorded: start.Add(-time.Second), pending: true},
		{name: "workload created after this process began to lead", unrecorded: start.Add(time.Second)},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g, clock := NewWithT(t), testingclock.NewFakePassiveClock(start)
			creates, ref := newInFlightCreates(clock), transport.Ref{Binding: binding.New("east", "default"), UnrecordedSince: tc.unrecorded}
			creates.record(ref, tc.result)

			clock.SetTime(start.Add(inFlightWindow - time.Second))
			g.Expect(creates.pending(ref)).To(Equal(tc.pending))
			clock.SetTime(start.Add(inFlightWindow))
			g.Expect(creates.pending(ref)).To(BeFalse())
		})
	}
}
