package dashboard

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func sandboxOn(seed, name string, ready metav1.ConditionStatus, reason string) *row {
	box := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, Labels: map[string]string{seedbed.SeedLabel: seed}}}
	box.Status.Phase, box.Status.Conditions = agents.SandboxRunning, []metav1.Condition{{Type: seedbed.WorkloadReady, Status: ready, Reason: reason}}
	return rowOf(workload.Sandboxes, box)
}

func mixedFleet() *state {
	s := stateWithWorkloads(0)
	s.Seeds.Rows[0].Status.Conditions = map[seedbed.SeedConditionType]seedbed.SeedCondition{seedbed.SeedReachable: {Status: metav1.ConditionTrue}}
	s.Workloads.Rows = []*row{
		sandboxOn("east", "ready", metav1.ConditionTrue, ""), sandboxOn("east", "slow", metav1.ConditionFalse, "Starting"),
		sandboxOn("west", "unreachable-1", metav1.ConditionUnknown, seedbed.ReasonSeedUnreachable), sandboxOn("west", "unreachable-2", metav1.ConditionUnknown, seedbed.ReasonSeedUnreachable),
	}
	s.Pools.Rows = *sandboxtest.Decode[[]*agents.SandboxSet](`[{spec: {replicas: 1}, status: {replicas: 1, availableReplicas: 1, availableBySeed: {east: 1}, conditions: [{type: Ready, status: "True"}]}}]`)
	return s
}

func TestTilesMatchListsAndCountWorkloadsOfUnreachableSeedAsUnknown(t *testing.T) {
	routes := routesOf(mixedFleet())
	for target, wanted := range map[string]string{
		"/":                                     `(?s)<b>2</b> Running.*<b>2</b> Unknown.*Waiting</a></h2><p class="big">1<.*reason=Starting.*data-seed="west".*<b>2</b> Unknown.*data-seed="east"`,
		"/workloads?waiting=on":                 `1–1 of 1\b`,
		"/workloads?waiting=on&reason=Starting": `1–1 of 1\b`,
		"/workloads?phase=Unknown":              `(?s)Last seen Running.*1–2 of 2\b`,
	} {
		NewWithT(t).Expect(get(t, routes, http.MethodGet, "http://localhost"+target)).To(HaveHTTPBody(MatchRegexp(wanted)), target)
	}
}

func TestNothingLooksHealthyWhileTheStatusIsNotCurrent(t *testing.T) {
	g, healthy := NewWithT(t), MatchRegexp(`class="[^"]*\bgood\b|>Healthy<|>Running<|members ready`)
	stopped, lost := mixedFleet(), mixedFleet()
	stopped.Liveness, lost.ProbeErr = seedstatus.NotLeading, errors.New("refused")
	for _, target := range []string{"/", "/seeds/east", "/workloads", "/workloads/sandbox/team/ready", "/pools"} {
		g.Expect(get(t, routesOf(mixedFleet()), http.MethodGet, "http://localhost"+target)).To(HaveHTTPBody(healthy), target)
		for _, s := range []*state{stopped, lost} {
			g.Expect(get(t, routesOf(s), http.MethodGet, "http://localhost"+target)).To(HaveHTTPBody(And(Not(healthy), ContainSubstring("is unknown"))), target)
		}
	}
}

func TestRowsDisappearWhenPermissionIsRevoked(t *testing.T) {
	s := mixedFleet()
	s.Workloads = listingOf(s.Workloads.Rows, apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")))
	NewWithT(t).Expect(get(t, routesOf(s), http.MethodGet, "http://localhost/workloads")).To(HaveHTTPBody(And(ContainSubstring("may not see"), Not(ContainSubstring("unreachable-1")))))
}

func TestOnlyRequestsWithTokenAreServed(t *testing.T) {
	g, routes := NewWithT(t), routesOf(stateWithWorkloads(1))
	visit := func(target string, cookies ...*http.Cookie) *httptest.ResponseRecorder {
		response, req := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost:8484"+target, nil)
		for _, cookie := range cookies {
			req.AddCookie(cookie)
		}
		routes.ServeHTTP(response, req)
		return response
	}
	for _, target := range []string{"/", "/?token=", "/?token=wrong", "/workloads/sandbox/team/box-00000/log"} {
		g.Expect(visit(target, &http.Cookie{Name: "seedbed-dashboard-8484", Value: "wrong"})).To(HaveHTTPStatus(http.StatusUnauthorized), target)
	}
	login := visit("/workloads?q=box&token=" + token)
	g.Expect(login).To(HaveHTTPHeaderWithValue("Location", "/workloads?q=box"))
	cookie, err := http.ParseSetCookie(login.Header().Get("Set-Cookie"))
	g.Expect(cookie, err).To(HaveField("HttpOnly", true))
	g.Expect(visit("/workloads", cookie)).To(HaveHTTPBody(ContainSubstring("box-00000")))
}
