package seedstatus

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func TestLeaderIsDetectedDespiteClockSkew(t *testing.T) {
	start := time.Unix(1e9, 0)
	for _, skew := range []time.Duration{0, time.Hour, -time.Hour} {
		g, watch := NewWithT(t), &LeaderWatch{}
		look := func(renewed, now time.Duration) Liveness {
			lease := coordinationv1.LeaseSpec{HolderIdentity: new("hub"), LeaseDurationSeconds: new(int32(15)), RenewTime: new(metav1.NewMicroTime(start.Add(renewed)))}
			return watch.evaluate(lease, nil, start.Add(now+skew))
		}
		trusted := look(0, 0) == Leading
		g.Expect(trusted).To(Equal(skew == 0))
		g.Expect(look(time.Second, time.Second)).To(Equal(Leading))
		g.Expect(look(time.Second, 16*time.Second)).To(Equal(Leading))
		g.Expect(look(time.Second, 17*time.Second)).To(Equal(NotLeading))
		g.Expect(look(time.Minute, time.Minute)).To(Equal(Leading))
	}
}

func TestWithNoLeaseTheFleetsHeartbeatCounts(t *testing.T) {
	g, now, watch := NewWithT(t), time.Unix(1e9, 0), &LeaderWatch{}
	fleet := &seedbed.Fleet{Status: seedbed.FleetStatus{LastHeartbeatTime: metav1.NewTime(now)}}
	g.Expect(watch.evaluate(coordinationv1.LeaseSpec{}, nil, now)).To(Equal(LivenessUnknown))
	g.Expect(watch.evaluate(coordinationv1.LeaseSpec{}, fleet, now)).To(Equal(Leading))
	g.Expect(watch.evaluate(coordinationv1.LeaseSpec{}, fleet, now.Add(time.Hour))).To(Equal(NotLeading))
}
