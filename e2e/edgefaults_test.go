package e2e

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var _ = Describe("A create through the edge", Label("local"), func() {
	var edge harness.Edge
	BeforeEach(func() { edge = newEdgeClient() })

	expectNoLeftovers := func() {
		GinkgoHelper()
		Eventually(madeByEdge).Should(BeEmpty())
		Eventually(names).WithArguments(hub, &agents.SandboxClaimList{}).Should(BeEmpty())
		Consistently(madeByEdge).Should(BeEmpty())
	}

	DescribeTableSubtree("leaves nothing if it fails", func(offerTemplate func(...option)) {
		DescribeTable("and says why", func(obstruct func() option, status int, cause, advice string) {
			offerTemplate(obstruct())
			Expect(edge.Call(ctx, "POST /v2/sandboxes", fromPool)).To(And(answerWith(status, cause), HaveField("Header", HaveKey(advice))))
			expectNoLeftovers()
		},
			Entry("over a FleetQuota", func() option { impose(`maxWorkloads: 0`); return withAgent }, http.StatusTooManyRequests, "FleetQuota", "Retry-After"),
			Entry("over a ResourceQuota", func() option {
				quota := create(hub, &corev1.ResourceQuota{ObjectMeta: named("cap"), Spec: *decode[corev1.ResourceQuotaSpec](`hard: {count/sandboxes.agents.kruise.io: 0}`)})
				// No controller of the local backend fills in this quota's status.
				Expect(hub.Client.Status().Patch(ctx, quota, mergePatch(`{"status":{"hard":%[1]s,"used":%[1]s}}`, `{"count/sandboxes.agents.kruise.io":"0"}`))).To(Succeed())
				Eventually(func() error { return hub.Client.Create(ctx, newSandbox("probe"), client.DryRunAll) }).Should(MatchError(ContainSubstring("exceeded quota")))
				return withAgent
			}, http.StatusTooManyRequests, "exceeded quota", "Retry-After"),
			Entry("with no room", func() option { return withResources(`requests: {cpu: "100000"}`) }, http.StatusServiceUnavailable, "cpu", "Retry-After"),
			Entry("with an image that is missing", func() option { return withAbsentImage }, http.StatusServiceUnavailable, "ErrImageNeverPull", "Should-Retry"),
		)
	},
		Entry("from a pool", func(options ...option) { create(hub, newPool(0, append(options, withAgent)...)) }),
		Entry("from a SandboxTemplate", func(options ...option) { create(hub, newSandboxTemplate("warm", options...)) }),
	)

	It("makes one sandbox for one idempotency key, however many callers send it at once", func() {
		stock(3, withAgent)
		var callers sync.WaitGroup
		replies := make([]harness.Reply, 5)
		for i := range replies {
			callers.Go(func() { replies[i], _ = edge.Call(ctx, "POST /v2/sandboxes", fromPool, "Idempotency-Key", "task-1") })
		}
		callers.Wait()
		created := edge.Create(ctx, fromPool, "Idempotency-Key", "task-1")
		Expect(replies).To(HaveEach(Or(answerWith(http.StatusCreated, created.ID), answerWith(http.StatusConflict, "idempotency_in_progress"))))
		Expect(madeByEdge()).To(HaveLen(1))
		Expect(edge.Call(ctx, "POST /v2/sandboxes", `{"templateID":"warm","timeout":9}`, "Idempotency-Key", "task-1")).To(answerWith(http.StatusConflict, "idempotency_request_mismatch"))
	})

	It("is taken back if its caller leaves", disruptive, func() {
		create(hub, newPool(0, withAgent, on(far)))
		kill(far)
		impatient, leave := context.WithCancel(ctx)
		go func() { _, _ = edge.Call(impatient, "POST /v2/sandboxes", fromPool) }()
		Eventually(madeByEdge).Should(HaveLen(1))
		leave()
		Eventually(names).WithArguments(hub, &agents.SandboxClaimList{}).Should(BeEmpty())
		restart(far)
		expectNoLeftovers()
	})

	It("leaves nothing running past its deadline if the edge is killed half way", disruptive, func() {
		create(hub, newPool(0, withAgent))
		create(hub, newSandboxTemplate("plain"))
		kill(hub)
		failures := make(chan error)
		for _, template := range []string{"warm", "plain"} {
			go func() {
				_, err := edge.Call(ctx, "POST /v2/sandboxes", `{"timeout":20,"templateID":"`+template+`"}`)
				failures <- err
			}()
		}
		Eventually(madeByEdge).Should(HaveLen(1))
		Eventually(names).WithArguments(hub, &agents.SandboxClaimList{}).Should(HaveLen(1))
		Expect(fleet.RestartEdge(ctx)).To(Succeed())
		Expect([]error{<-failures, <-failures}).To(HaveEach(HaveOccurred()))
		restart(hub)
		expectNoLeftovers()
		Expect(podUIDs()).To(BeEmpty())
	})
})

var _ = Describe("The edge's limits", Label("local"), func() {
	var edge harness.Edge
	BeforeEach(func() { edge = newEdgeClient() })

	It("refuse a body over 1 MiB", func() {
		Expect(edge.Call(ctx, "POST /v2/sandboxes", strings.Repeat(" ", 1<<20)+fromPool)).To(answerWith(http.StatusRequestEntityTooLarge, "1 MiB"))
	})

	It("slow one key down, and no other", disruptive, func() {
		restartEdgeWith("--key-rate=1")
		Eventually(edge.Call).WithArguments(ctx, "GET /v2/sandboxes", "").WithPolling(time.Millisecond).Should(
			And(answerWith(http.StatusTooManyRequests, "1 calls a second"), HaveField("Header", HaveKey("Retry-After"))))
		other := harness.Edge{URL: edge.URL, Key: harness.LastLine(harness.Success(cli("key", "create", "other", "-n", namespace)))}
		Expect(other.Call(ctx, "GET /v2/sandboxes", "")).To(answerWith(http.StatusOK))
		Eventually(edge.Call).WithArguments(ctx, "GET /v2/sandboxes", "").Should(answerWith(http.StatusOK))
	})

	It("refuse a sandbox's 201st open request, and still let its owner reach the agent", func() {
		stock(0, withAgent, startDevServer(httptest.NewServer).inPod)
		created := edge.Create(ctx, fromPool)
		streams, closeAll := context.WithCancel(ctx)
		defer closeAll()
		for range 200 {
			Expect(edge.Open(streams, "GET /silent", "", "Host", hostOf(created.ID))).To(HaveHTTPStatus(http.StatusOK))
		}
		Expect(edge.Visit(ctx, created.ID, 8080, "GET /request", "")).To(answerWith(http.StatusTooManyRequests, "200 open requests"))
		Expect(edge.Visit(ctx, created.ID, harness.AgentPort, "GET /health", "")).To(answerWith(http.StatusNoContent))
		closeAll()
		Eventually(edge.Visit).WithArguments(ctx, created.ID, 8080, "GET /request", "").Should(answerWith(http.StatusOK))
	})
})
