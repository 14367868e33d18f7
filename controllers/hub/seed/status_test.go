package seed

import (
	"testing"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func TestAnOutageAndARecoveryAreLogged(t *testing.T) {
	var lines []string
	ctx := log.IntoContext(t.Context(), funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{}))
	r, seed := &Reconciler{recorder: events.NewFakeRecorder(10)}, &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: "east"}}
	seed.Status = seedbed.SeedStatus{Phase: seedbed.SeedPhaseHealthy, Conditions: map[seedbed.SeedConditionType]seedbed.SeedCondition{seedbed.SeedReachable: {}}}
	for _, phase := range []seedbed.SeedPhase{seedbed.SeedPhaseUnhealthy, seedbed.SeedPhaseUnhealthy, seedbed.SeedPhaseHealthy} {
		before := seed.Status
		seed.Status.Phase = phase
		r.recordHealthChange(ctx, seed, before)
	}
	NewWithT(t).Expect(lines).To(HaveExactElements(ContainSubstring(`"seed"="east" "phase"="Unhealthy"`), ContainSubstring(`"seed"="east" "phase"="Healthy"`)))
}
