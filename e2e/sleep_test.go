package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	gomegatypes "github.com/onsi/gomega/types"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// pastIdle is how long a spec watches a Sandbox with the option idling, to see that it stays awake.
const pastIdle = 5 * time.Second

var (
	idling   = withAnnotation(seedbed.IdleTimeoutAnnotation, "2s")
	freezing = keeping(agents.PersistMemory)
)

func beAsleep() gomegatypes.GomegaMatcher {
	return And(Or(beFrozen(), bePaused()), pausedBy(agents.PausedByIdleTimeout), HaveField("Status.Message", ContainSubstring("idle timeout")))
}

func pausedBy(cause agents.PauseCause) gomegatypes.GomegaMatcher {
	return HaveField("Status.PausedBy", cause)
}

func haveSlept(times int) gomegatypes.GomegaMatcher {
	return HaveField("Status.Sleep.Count", BeEquivalentTo(times))
}

// visit sends a request to port 8080 of a Sandbox, through the gateway.
func visit(sandbox *agents.Sandbox) (*http.Response, error) {
	return admin().raw("sandboxes/" + sandbox.Name + "/proxy/8080/host")
}

func beAnswered() gomegatypes.GomegaMatcher { return HaveHTTPStatus(http.StatusOK) }

// withProbes sets spec.probes and spec.autoPausePolicy from the fields of a spec.
func withProbes(fields string) option {
	return func(d *draft) {
		spec := decode[agents.SandboxSpec]("{" + fields + "}")
		d.Spec.Probes, d.Spec.AutoPausePolicy = spec.Probes, spec.AutoPausePolicy
	}
}

var _ = Describe("An idle Sandbox", Label("local"), func() {
	BeforeEach(awaitGateway)

	DescribeTable("is frozen, wakes for a request, and costs no write while it is busy", disruptive, func(connect func(*devfleet.Cluster)) {
		connect(far)
		sleeps, wakes := metric(`seedbed_sleeps_total{cause="IdleTimeout"}`), metric(`seedbed_wakes_total{cause="IdleTimeout"}`)
		sandbox := await(apply("box", on(far), idling, freezing, startPodServer().inPod), beAsleep(), beFrozen(), haveSlept(1))
		Expect(sandbox.Spec.Paused).To(BeFalse())
		Expect(visit(sandbox)).To(beAnswered())
		Eventually(func(g Gomega) {
			g.Expect(visit(sandbox)).To(beAnswered())
			g.Expect(fetch(hub, sandbox)()).To(And(beRunning(), haveItsPod(sandbox), pausedBy("")))
		}).Should(Succeed())

		onHub, onSpoke := writesBySeedbed(hub), writesBySeedbed(far)
		Consistently(visit, pastIdle).WithArguments(sandbox).Should(beAnswered())
		Expect(writesBySeedbed(hub)).To(Equal(onHub))
		Expect(writesBySeedbed(far)).To(Equal(onSpoke))

		await(sandbox, beAsleep(), haveSlept(2))
		Eventually(metric).WithArguments(`seedbed_sleeps_total{cause="IdleTimeout"}`).Should(Equal(sleeps + 2))
		Expect(metric(`seedbed_wakes_total{cause="IdleTimeout"}`)).To(Equal(wakes + 1))
		Expect(metric(`seedbed_wake_duration_seconds_count{pause="freeze",result="woken"}`)).To(BeNumerically(">", 0))
	},
		Entry("on a direct Seed", func(*devfleet.Cluster) {}),
		Entry("on a tunnelled Seed", tunnel),
	)

	It("gives up its Pod and its quota, and tells a caller if it finds no room to wake in", func() {
		quota, server := impose(`{hard: {cpu: 1}}`), startPodServer()
		sleeper := await(apply("sleeper", idling, withResources(`requests: {cpu: 1}`), withPVC, server.inPod), beAsleep(), bePaused())
		awaitOn(hub, quota, useCPU("0"))
		other := run("other", withResources(`requests: {cpu: 1}`))

		began := time.Now()
		Expect(visit(sleeper)).To(And(HaveHTTPStatus(http.StatusTooManyRequests), HaveHTTPBody(ContainSubstring("no room in its quota within 15s"))))
		Expect(time.Since(began)).To(BeNumerically(">=", 15*time.Second))
		await(sleeper, haveCondition("Admitted", "False", "OverQuota"))
		Expect(names(spokeOf(sleeper), &corev1.PodList{})).NotTo(ContainElement("sleeper"))

		By("serving a request that waits while room is made")
		answer := make(chan *http.Response, 1)
		go func() { response, _ := visit(sleeper); answer <- response }() //nolint:bodyclose // The matcher reads the body.
		remove(hub, other)
		Eventually(answer).Should(Receive(beAnswered()))
		Expect(await(sleeper, beAsleep(), haveSlept(2), lackCondition("Admitted"))).To(And(
			HaveField("Status.VolumeClaims", sleeper.Status.VolumeClaims), HaveField("Annotations", Not(HaveKey(seedbed.WakeAnnotation)))))

		By("waking for a connection to port-forward, and not for the command alone")
		url, _ := admin().forward("sleeper", "web")
		Consistently(fetch(hub, sleeper)).Should(beAsleep())
		Expect(get(url + "/host")).To(beAnswered())
	})

	It("gives up its quota while a change is refused, and wakes although its namespace's settings are malformed", func() {
		quota, server := impose(`{hard: {cpu: 1}}`), startPodServer()
		sandbox := run("box", withResources(`requests: {cpu: 1}`), startDevServer(httptest.NewServer).inPod)
		call, err := admin().raw("sandboxes/box/proxy/8080/silent")
		Expect(err).NotTo(HaveOccurred())
		annotateNamespace(seedbed.IdleTimeoutAnnotation, "5s")
		await(sandbox, HaveField("Annotations", HaveKeyWithValue(seedbed.BindingAnnotation, ContainSubstring(`"idleTimeout"`))))
		setEgress(sandbox, "nothing")
		await(sandbox, haveCondition("Admitted", "False", "InvalidSpec"), haveSlept(0))
		Expect(call.Body.Close()).To(Succeed())
		await(sandbox, pausedBy(agents.PausedByIdleTimeout))
		awaitOn(hub, quota, useCPU("0"))

		other := await(apply("other", withResources(`requests: {cpu: 1}`), server.inPod), beAsleep())
		annotateNamespace(seedbed.IdleTimeoutAnnotation, "soon")
		annotateNamespace(seedbed.ClosedAnnotation, "true")
		await(apply("new"), haveCondition("Placed", "False", "InvalidNamespace", seedbed.ClosedAnnotation))
		Expect(visit(other)).To(beAnswered())
	})

	It("is moved by a drain while its wake waits for room", disruptive, func() {
		declare(near, `{"small":{"capacity":{"cpu":1}}}`)
		large := withResources(`requests: {cpu: 1}`)
		sleeper := await(apply("sleeper", prefer(near), large, idling), beOn(near), beAsleep())
		run("other", on(near), large)
		patch(hub, sleeper, `{"metadata":{"annotations":{%q:""}}}`, seedbed.WakeAnnotation)
		await(sleeper, haveCondition("Admitted", "False", "NoRoom"))
		startDrain(near, "--move")
		await(sleeper, Not(beOn(near)), haveCondition("Placed", "True", "Bound"), beAsleep(), lackCondition("Admitted"))
	})

	It("counts as running, and cannot outgrow its quota, while a call postpones its pauseTime", func() {
		impose(`{hard: {cpu: 1}}`)
		edge := newEdgeClient()
		stock(0, withAgent, freezing, withResources(`requests: {cpu: 500m}`), startDevServer(httptest.NewServer).inPod)
		created := edge.Create(ctx, `{"templateID":"warm","autoPause":true,"autoResume":{"enabled":true}}`)
		sandbox := behind(created)
		call, err := admin().raw("sandboxes/" + sandbox.Name + "/proxy/8080/silent")
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(call.Body.Close)
		setTimer(sandbox, "pauseTime", in(-time.Second))
		await(sandbox, beRunning(), HaveField("Spec.PauseTime.Time", BeTemporally("<", time.Now())))
		Expect(edge.Call(ctx, "GET /sandboxes/"+created.ID, "")).To(answerWith(http.StatusOK, `"state":"running"`))
		Expect(edge.Call(ctx, "PUT /sandboxes/"+created.ID+"/network", `{"allow_internet_access":false}`)).To(answerWith(http.StatusNoContent))

		Expect(hub.Client.Patch(ctx, sandbox, jsonPatch(`[{"op":"replace","path":"/spec/template/spec/containers/0/resources/requests/cpu","value":"2"}]`))).To(Succeed())
		await(sandbox, haveCondition("Admitted", "False", "OverQuota"))
	})

	DescribeTable("never has its owner's pause undone by a request", func(kind option) {
		sandbox := await(apply("box", idling, kind, startPodServer().inPod), beAsleep())
		setPaused(sandbox, true)
		await(sandbox, beCurrent(), pausedBy(agents.PausedByOwner))
		Expect(visit(sandbox)).To(And(HaveHTTPStatus(http.StatusBadRequest), HaveHTTPBody(ContainSubstring("is paused"))))
		patch(hub, sandbox, `{"metadata":{"annotations":{%q:"now"}}}`, seedbed.WakeAnnotation)
		Consistently(fetch(hub, sandbox)).Should(And(inPhase(agents.SandboxPaused), pausedBy(agents.PausedByOwner)))

		By("waking it when its owner resumes it, in either way")
		setPaused(sandbox, false)
		await(sandbox, beAsleep(), haveSlept(2))
		setPaused(sandbox, true)
		await(sandbox, beCurrent(), pausedBy(agents.PausedByOwner))
		setPaused(sandbox, false)
		await(sandbox, beAsleep(), haveSlept(3))
		Expect(cli("resume", "-n", namespace, "box")).To(ContainSubstring("is running"))
	},
		Entry("if it is frozen", freezing),
		Entry("if its Pod is deleted", withPVC),
	)

	It("gets its timeout from itself, its claim, its pool or its namespace, unless it is a job or has not been claimed", func() {
		before := run("before")
		annotateNamespace(seedbed.IdleTimeoutAnnotation, "2s")
		exempt := []*agents.Sandbox{run("never", withAnnotation(seedbed.IdleTimeoutAnnotation, "never")), run("job", running("sleep inf"))}
		set := stock(3, withAnnotation(seedbed.IdleTimeoutAnnotation, "3s"))
		exempt = append(exempt, claimOne(`annotations: {seedbed.dev/idle-timeout: never}`))
		for _, sandbox := range []*agents.Sandbox{before, claimOne(""), apply("after")} {
			await(sandbox, beAsleep())
		}
		awaitOn(hub, set, beStocked())
		Consistently(func(g Gomega) {
			for _, sandbox := range append(members(), exempt...) {
				g.Expect(fetch(hub, sandbox)()).To(And(beRunning(), haveSlept(0)))
			}
		}, pastIdle).Should(Succeed())
	})

	It("stays awake while a request has no answer, even if it gets its timeout only then", func() {
		sandbox := run("box", freezing, startDevServer(httptest.NewServer).inPod)
		response, err := admin().raw("sandboxes/box/proxy/8080/silent")
		Expect(err).NotTo(HaveOccurred())
		patch(hub, sandbox, `{"metadata":{"annotations":{%q:"2s"}}}`, seedbed.IdleTimeoutAnnotation)
		Consistently(fetch(hub, sandbox), pastIdle).Should(haveSlept(0))
		Expect(response.Body.Close()).To(Succeed())
		await(sandbox, beAsleep())
	})

	It("stays frozen while the hub and the seedlet are down, and wakes afterwards", disruptive, func() {
		sandbox := await(apply("box", on(far), idling, freezing, startPodServer().inPod), beAsleep())
		kill(hub)
		restart(far)
		Consistently(fetch(far, sandbox), pastIdle).Should(And(beFrozen(), haveItsPod(sandbox), haveSlept(1)))
		restart(hub)
		awaitGateway()
		awaitHealthy(far)
		Expect(visit(sandbox)).To(beAnswered())
	})

	It("is woken through the edge only by a caller with its token, and still counts as running there", func() {
		edge := newEdgeClient()
		stock(0, withAgent, idling, freezing, startPodServer().inPod)
		created := edge.Create(ctx, `{"templateID":"warm","network":{"allowPublicTraffic":false}}`)
		sandbox := await(behind(created), beAsleep())
		Expect(edge.Visit(ctx, created.ID, 8080, "GET /host", "")).To(answerWith(http.StatusForbidden))
		Expect(edge.Visit(ctx, created.ID, harness.AgentPort, "GET /envs", "")).To(answerWith(http.StatusUnauthorized))
		Expect(edge.Visit(ctx, created.ID, harness.AgentPort, "GET /health", "")).To(answerWith(http.StatusNoContent))
		Expect(edge.Call(ctx, "GET /sandboxes/"+created.ID, "")).To(answerWith(http.StatusOK, `"state":"running"`))
		Expect(edge.Call(ctx, "GET /sandboxes/"+created.ID+"/metrics", "")).To(answerWith(http.StatusOK))
		Consistently(fetch(hub, sandbox)).Should(And(beAsleep(), haveSlept(1)))

		Expect(edge.Visit(ctx, created.ID, 8080, "GET /host", "", "E2B-Traffic-Access-Token", created.TrafficToken)).To(answerWith(http.StatusOK))
		By("going to sleep although its metrics are read all the time")
		Eventually(func(g Gomega) {
			Expect(edge.Call(ctx, "GET /sandboxes/"+created.ID+"/metrics", "")).To(answerWith(http.StatusOK))
			g.Expect(fetch(hub, sandbox)()).To(And(beAsleep(), haveSlept(2)))
		}).Should(Succeed())
	})

	It("pauses at the timeout of E2B's autoPause, and gets five more minutes from a request with autoResume", func() {
		edge := newEdgeClient()
		stock(0, withAgent, freezing, startPodServer().inPod)
		const autoPause = `{"templateID":"warm","timeout":3,"autoPause":true`
		pausing, waking := edge.Create(ctx, autoPause+`}`), edge.Create(ctx, autoPause+`,"autoResume":{"enabled":true}}`)
		for _, created := range []harness.Sandbox{pausing, waking} {
			await(behind(created), beFrozen(), pausedBy(agents.PausedByPauseTime), HaveField("Spec.ShutdownTime", BeNil()))
			Expect(edge.Call(ctx, "GET /sandboxes/"+created.ID, "")).To(answerWith(http.StatusOK, `"state":"paused"`, `"onTimeout":"pause"`))
		}
		pauseIn := func(wait time.Duration) gomegatypes.GomegaMatcher {
			return HaveField("Spec.PauseTime.Time", BeTemporally("~", time.Now().Add(wait), time.Minute))
		}
		Expect(edge.Visit(ctx, waking.ID, harness.AgentPort, "GET /health", "")).To(answerWith(http.StatusBadGateway, "paused"))
		Expect(edge.Visit(ctx, waking.ID, 8080, "GET /host", "")).To(answerWith(http.StatusOK))
		await(behind(waking), beRunning(), pauseIn(5*time.Minute))
		Expect(edge.Call(ctx, "POST /sandboxes/"+waking.ID+"/pause", "")).To(answerWith(http.StatusNoContent))
		for _, created := range []harness.Sandbox{pausing, waking} {
			Expect(edge.Visit(ctx, created.ID, 8080, "GET /host", "")).To(answerWith(http.StatusBadGateway, "paused"))
			Expect(edge.Call(ctx, "POST /v2/sandboxes/"+created.ID+"/connect", `{"timeout":3600}`)).To(answerWith(http.StatusCreated))
			Expect(behind(created)).To(And(beRunning(), pauseIn(time.Hour), HaveField("Spec.ShutdownTime", BeNil())))
		}

		create(hub, newSandboxTemplate("plain"))
		Expect(edge.Call(ctx, "POST /v2/sandboxes", `{"templateID":"plain","autoPause":true}`)).To(answerWith(http.StatusBadRequest, "persistentContents"))
	})

	It("is refused if a setting is malformed, with the field's name", func() {
		for name, mistake := range map[string]struct {
			option
			field string
		}{
			"unit":    {withAnnotation(seedbed.IdleTimeoutAnnotation, "10"), "metadata.annotations[seedbed.dev/idle-timeout]"},
			"zero":    {withAnnotation(seedbed.IdleTimeoutAnnotation, "0s"), "metadata.annotations[seedbed.dev/idle-timeout]"},
			"handler": {withProbes(`probes: [{name: Busy, httpGet: {port: 80}}]`), "spec.probes[0]"},
			"regex": {withProbes(`probes: [{name: Busy, exec: {command: [date]}}], autoPausePolicy: {pause: {whenProbedIdleState: {probe: Busy, messageRegex: "(", thresholdDuration: 1s}}}`),
				"spec.autoPausePolicy.pause.whenProbedIdleState.messageRegex"},
		} {
			await(apply(name, mistake.option), haveCondition("Placed", "False", "InvalidSpec", mistake.field))
		}
		refused := await(newSandbox("handler"), haveCondition(agents.ConditionProbeValid, "False", "InvalidSpec", "only handler is exec"))
		patch(hub, refused, `{"spec":{"probes":null}}`)
		await(refused, beRunning(), lackCondition(agents.ConditionProbeValid))
		Expect(hub.Client.Patch(ctx, refused, mergePatch(`{"spec":{"autoPausePolicy":{"resume":{"onIngressTraffic":{"pauseTimeout":"soon"}}}}}`))).To(
			MatchError(ContainSubstring("spec.autoPausePolicy.resume.onIngressTraffic.pauseTimeout")))

		annotateNamespace(seedbed.IdleTimeoutAnnotation, "soon")
		await(apply("box"), haveCondition("Placed", "False", "InvalidNamespace", seedbed.IdleTimeoutAnnotation))
	})
})

// numbering runs a server that answers each request with its next number, which it keeps only in memory. It listens only after a second.
func numbering(d *draft) {
	Expect(loadBaseImage()).To(Succeed())
	d.pod.Spec.Containers[0].Image, d.pod.Spec.Containers[0].Command = baseImage, []string{"python3", "-c", `
import http.server, itertools, time
numbers = itertools.count(1)
class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"%d" % next(numbers))
http.server.ThreadingHTTPServer.request_queue_size = 128
time.sleep(1)
http.server.ThreadingHTTPServer(("", 8080), Handler).serve_forever()`}
}

var _ = Describe("An idle Sandbox with real containers", Label("kind"), func() {
	BeforeEach(awaitGateway)

	DescribeTable("gives 100 requests at once its server's next numbers", func(kind option, first int) {
		edge, sandbox := harness.Edge{URL: fleet.EdgeURL()}, apply("box", numbering, kind, idling)
		await(sandbox, beAsleep())
		host := admin().share("box", "8080")
		number := func() (int, error) {
			reply, err := edge.Send(ctx, "GET /", "", "Host", host)
			if err != nil || reply.Status != http.StatusOK {
				return 0, fmt.Errorf("%v: %w", reply, err)
			}
			return strconv.Atoi(reply.Body)
		}
		Expect(number()).To(Equal(1))
		await(sandbox, beAsleep(), haveSlept(2))

		got, wanted := make([]int, 100), make([]int, 100)
		var requests errgroup.Group
		for i := range got {
			wanted[i] = first + i
			requests.Go(func() (err error) { got[i], err = number(); return err })
		}
		Expect(requests.Wait()).To(Succeed())
		Expect(got).To(ConsistOf(wanted))
	},
		Entry("from where it was frozen", freezing, 2),
		Entry("from the start, if its Pod was deleted", func(*draft) {}, 1),
	)

	It("is woken by an exec, and is not paused during a silent exec or a command that its agent runs", func() {
		sandbox := await(apply("box", idling, freezing, withAgent), beAsleep())
		input, more := io.Pipe()
		session := admin().start(input, "exec", "-i", "-n", namespace, "box", "--", "sh", "-c", "echo started; read line")
		Eventually(session).Should(gbytes.Say("started"))
		await(sandbox, beRunning())
		Consistently(fetch(hub, sandbox), pastIdle).Should(haveSlept(1))

		harness.Success(admin().run("exec", "--detach", "-n", namespace, "box", "--", "sh", "-c", "until [ -e /tmp/done ]; do sleep 0.2; done"))
		Expect(more.Close()).To(Succeed())
		Eventually(session).Should(gexec.Exit())
		Consistently(fetch(hub, sandbox), pastIdle).Should(haveSlept(1))
		harness.Success(shell(sandbox, "touch /tmp/done"))
		await(sandbox, beAsleep(), haveSlept(2))
	})

	It("is not put to sleep by a probe while its agent runs a command", func() {
		sandbox := run("box", freezing, withAgent, withProbes(`probes: [{name: Busy, periodSeconds: 1, exec: {command: [cat, /tmp/busy]}}],
			autoPausePolicy: {pause: {whenProbedIdleState: {probe: Busy, messageRegex: "^no$", thresholdDuration: 0s}}}`))
		harness.Success(admin().run("exec", "--detach", "-n", namespace, "box", "--", "sh", "-c", "echo no > /tmp/busy; until [ -e /tmp/done ]; do sleep 0.2; done"))
		await(sandbox, HaveField("Status.Schedules", HaveLen(1)))
		Consistently(fetch(hub, sandbox), pastIdle).Should(haveSlept(0))
		harness.Success(shell(sandbox, "touch /tmp/done"))
		await(sandbox, pausedBy(agents.PausedByProbedIdle))
	})

	DescribeTable("follows OpenKruise's probes and autoPausePolicy", func(kind option) {
		sandbox := run("box", kind, withProbes(`
			probes: [{name: Busy, periodSeconds: 1, exec: {command: [cat, /tmp/busy]}}, {name: Next, periodSeconds: 1, exec: {command: [cat, /tmp/next]}}],
			autoPausePolicy: {
				pause: {whenProbedIdleState: {probe: Busy, messageRegex: "^no$", thresholdDuration: 2s}},
				resume: {whenProbedScheduleTime: {probe: Next, timeFormat: unix, leadTime: 1h}}}`))
		await(sandbox, haveCondition("agents.kruise.io/Busy", "False", agents.ReasonProbeFailed, "code 1"))
		harness.Success(shell(sandbox, "echo yes > /tmp/busy"))
		await(sandbox, haveCondition("agents.kruise.io/Busy", "True", agents.ReasonProbeSucceeded, "yes"), HaveField("Status.Schedules", BeEmpty()))

		wakeAt := in(25 * time.Second)
		harness.Success(shell(sandbox, fmt.Sprintf("echo %d > /tmp/next", wakeAt.Add(time.Hour).Unix())))
		await(sandbox, HaveField("Status.Schedules", ConsistOf(HaveField("NextResumeTime.Time", BeTemporally("==", wakeAt.Time)))))
		harness.Success(shell(sandbox, "echo no > /tmp/busy"))
		await(sandbox, pausedBy(agents.PausedByProbedIdle))
		Expect(visit(sandbox)).To(HaveHTTPBody(ContainSubstring("is paused")), "it has no onIngressTraffic")
		Expect(await(sandbox, beRunning())).To(haveSlept(1))
		Expect(time.Now()).To(BeTemporally(">=", wakeAt.Time))
	},
		Entry("if it freezes", freezing),
		Entry("if its Pod is deleted", func(*draft) {}),
	)
})

var _ = It("Sixty Sandboxes live in room for ten by sleeping in turn", heavy, func() {
	awaitGateway()
	impose(`{hard: {pods: 10}}`)
	server := startPodServer().inPod
	if backend == devfleet.Kind {
		server = func(d *draft) {
			d.pod.Spec.Containers[0].Command = []string{"sh", "-c", "hostname > host; trap exit TERM; httpd -p 8080; sleep inf & wait"}
		}
	}
	var sandboxes []*agents.Sandbox
	for i := range 60 {
		sandboxes = append(sandboxes, apply(fmt.Sprint("box-", i), on(near), idling, server))
	}
	countPods := func() {
		GinkgoHelper()
		pods, err := names(near, &corev1.PodList{})
		Expect(len(pods), err).To(BeNumerically("<=", 10))
	}
	for _, sandbox := range sandboxes {
		await(sandbox, beAsleep())
		countPods()
	}
	var requests errgroup.Group
	requests.SetLimit(10)
	for _, sandbox := range sandboxes {
		requests.Go(func() error {
			defer GinkgoRecover()
			// On a busy machine, the Pods that make room can take longer to stop than a request waits. The wake then stays queued.
			Eventually(func() (*http.Response, error) {
				response, err := visit(sandbox)
				Expect(response, err).To(HaveHTTPStatus(http.StatusOK, http.StatusTooManyRequests), sandbox.Name)
				return response, err
			}, 2*time.Minute).Should(beAnswered(), sandbox.Name)
			countPods()
			return nil
		})
	}
	Expect(requests.Wait()).To(Succeed())
})
