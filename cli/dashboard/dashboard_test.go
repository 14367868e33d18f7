package dashboard

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/watchcache"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const token = "secret"

const markup = `<img src=x onerror=alert(1)>`

func stateWithWorkloads(workloads int) *state {
	s := &state{Liveness: seedstatus.Leading}
	for i := range workloads {
		box := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: fmt.Sprintf("box-%05d", i), Labels: map[string]string{seedbed.SeedLabel: "east"}}}
		if i%100 == 99 {
			box.Status.Conditions = []metav1.Condition{{Type: seedbed.WorkloadPlaced, Status: metav1.ConditionFalse, Reason: "NoSeedFits", Message: markup}}
		}
		s.Workloads.Rows = append(s.Workloads.Rows, rowOf(workload.Sandboxes, box))
	}
	s.Fleets.Rows = *sandboxtest.Decode[[]*seedbed.Fleet](`[{status: {conditions: [{type: FailoverHeld, status: "True", message: most}]}}]`)
	s.Seeds.Rows = *sandboxtest.Decode[[]*seedbed.Seed](`
- {metadata: {name: east}, status: {phase: Healthy, capacity: {cpu: "4"}, used: {cpu: "1"}, datacenters: {default: {message: "` + markup + `"}}}}
- {metadata: {name: west}, spec: {location: "` + markup + `"}, status: {phase: Unhealthy}}`)
	return s
}

func get(t testing.TB, routes http.Handler, method, target string) *httptest.ResponseRecorder {
	response := httptest.NewRecorder()
	req := httptest.NewRequestWithContext(t.Context(), method, target, nil)
	req.AddCookie(&http.Cookie{Name: "seedbed-dashboard-" + req.URL.Port(), Value: token})
	routes.ServeHTTP(response, req)
	return response
}

func routesOf(s *state) http.Handler {
	return (&server{Options{Token: token}, func() *state { return s }}).routes()
}

func TestPagesEscapeMarkup(t *testing.T) {
	routes := routesOf(stateWithWorkloads(10_000))
	for target, wanted := range map[string]string{
		"/":                               `(?s)/seeds/west.*&lt;img.*/seeds/east.*1 / 4`,
		"/seeds/east":                     `(?s)&lt;img.*1–50 of 10000`,
		"/seeds/gone":                     `(?s)Failover is held.*no Seed`,
		"/workloads":                      `(?s)box-00099.*NoSeedFits.*&lt;img`,
		"/workloads?waiting=on&page=9":    `51–100 of 100\b`,
		"/workloads?q=TEAM/box-0001+east": `1–10 of 10\b`,
		"/workloads?kind=Erda":            `No workload matches`,
		"/workloads?q=" + url.QueryEscape(markup): `value="&lt;img`,
		"/workloads/sandbox/team/box-00099":       `&lt;img`,
	} {
		NewWithT(t).Expect(get(t, routes, http.MethodGet, "http://localhost:1"+target)).To(HaveHTTPBody(And(MatchRegexp(wanted), Not(ContainSubstring("<img src=x")))), target)
	}
}

func TestEmptyPageExplainsWhyItIsEmpty(t *testing.T) {
	for wanted, err := range map[string]error{
		"seedbed join": nil, "Loading": watchcache.ErrLoading, "not a Seedbed hub": &meta.NoKindMatchError{},
		"may not": apierrors.NewForbidden(schema.GroupResource{}, "", errors.New("no")), "The hub does not answer": errors.New("refused"),
	} {
		s := &state{Seeds: listing[*seedbed.Seed]{Err: err}}
		NewWithT(t).Expect(get(t, routesOf(s), http.MethodGet, "http://127.0.0.1/")).To(HaveHTTPBody(ContainSubstring(wanted)))
	}
}

func TestOnlyGETRequestsToLoopbackHostAreServed(t *testing.T) {
	g, routes := NewWithT(t), routesOf(stateWithWorkloads(1))
	g.Expect(get(t, routes, http.MethodGet, "http://localhost.example:8484/")).To(HaveHTTPStatus(http.StatusForbidden))
	g.Expect(get(t, routes, http.MethodPost, "http://localhost:8484/")).To(HaveHTTPStatus(http.StatusMethodNotAllowed))
}

func BenchmarkSearchAmong10000(b *testing.B) {
	routes := routesOf(stateWithWorkloads(10_000))
	for b.Loop() {
		get(b, routes, http.MethodGet, "http://localhost/workloads?q=box&page=100")
	}
}
