package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	gomegatypes "github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var withAgent = withRuntime(agents.RuntimeAgent)

// fromPool is the least body of a create from the spec's pool.
const fromPool = `{"templateID":"warm"}`

// newEdgeClient returns a client with a new API key of the spec's namespace.
func newEdgeClient() harness.Edge {
	GinkgoHelper()
	return harness.Edge{URL: fleet.EdgeURL(), Key: harness.LastLine(harness.Success(cli("key", "create", "spec", "-n", namespace)))}
}

// behind returns the hub's Sandbox that the edge has created.
func behind(created harness.Sandbox) *agents.Sandbox {
	GinkgoHelper()
	found := slices.DeleteFunc(madeByEdge(), func(s agents.Sandbox) bool { return !strings.HasPrefix(created.ID, s.Labels[seedbed.IDPrefixLabel]) })
	Expect(found).To(HaveLen(1))
	return &found[0]
}

func madeByEdge() []agents.Sandbox {
	GinkgoHelper()
	list := &agents.SandboxList{}
	Expect(hub.Client.List(ctx, list, client.InNamespace(namespace), client.HasLabels{seedbed.IDPrefixLabel})).To(Succeed())
	return list.Items
}

// answerWith matches a reply whose body holds each of the words. The body of an error must repeat the status, because the SDKs read it there.
func answerWith(status int, words ...string) gomegatypes.GomegaMatcher {
	matchers := []gomegatypes.GomegaMatcher{HaveField("Status", status)}
	if status >= http.StatusBadRequest {
		words = append(words, fmt.Sprintf(`{"code":%d,`, status))
	}
	for _, word := range words {
		matchers = append(matchers, HaveField("Body", ContainSubstring(word)))
	}
	return And(matchers...)
}

func endIn(life time.Duration) gomegatypes.GomegaMatcher {
	return HaveField("Spec.ShutdownTime.Time", BeTemporally("~", time.Now().Add(life), life/2))
}

func restartEdgeWith(flags ...string) {
	GinkgoHelper()
	requireDisruptive()
	Expect(fleet.RestartEdge(ctx, flags...)).To(Succeed())
	DeferCleanup(func() { Expect(fleet.RestartEdge(ctx)).To(Succeed()) })
}

var _ = Describe("The edge's control API", Label("local"), func() {
	var edge harness.Edge
	BeforeEach(func() { edge = newEdgeClient() })

	It("hands out a member of a pool as an ordinary Sandbox, in at most eight writes, and writes nothing for a request", func() {
		set := stock(1, withAgent, on(near), startPodServer().inPod)
		member, earlier := members()[0], len(writesBySeedbed(hub))
		created := edge.Create(ctx, `{"templateID":"warm","timeout":3600,"metadata":{"task":"one"}}`)
		Expect(created.ID).To(MatchRegexp(`^[a-z0-9]{42}$`))
		Expect(await(behind(created), beRunning())).To(And(HaveField("UID", member.UID), HaveField("OwnerReferences", BeEmpty()), endIn(time.Hour)))

		By("deleting its claim, which ends the writes of a create")
		Eventually(names).WithArguments(hub, &agents.SandboxClaimList{}).Should(BeEmpty())
		awaitOn(hub, set, beStocked())
		all := writesBySeedbed(hub)
		forRefill := Or(ContainSubstring(members()[0].Name), ContainSubstring("sandboxsets"), ContainSubstring("create sandboxes"))
		Expect(slices.DeleteFunc(slices.Clone(all[earlier:]), func(write string) bool { is, _ := forRefill.Match(write); return is })).To(
			And(ContainElement(HavePrefix("seedbed-edge: create sandboxclaims")), WithTransform(func(writes []string) int { return len(writes) }, BeNumerically("<=", 8))))
		for range 20 {
			Expect(edge.Visit(ctx, created.ID, 8080, "GET /host", "")).To(answerWith(http.StatusOK))
			Expect(edge.Visit(ctx, created.ID, harness.AgentPort, "GET /health", "")).To(answerWith(http.StatusNoContent))
			Expect(edge.Call(ctx, "GET /sandboxes/"+created.ID, "")).To(answerWith(http.StatusOK, `"task":"one"`, `"state":"running"`))
		}
		Consistently(writesBySeedbed).WithArguments(hub).Should(HaveLen(len(all)))

		By("forgetting a sandbox that kubectl has deleted")
		remove(hub, member)
		Expect(edge.Call(ctx, "GET /sandboxes/"+created.ID, "")).To(answerWith(http.StatusNotFound))
		Eventually(edge.Visit).WithArguments(ctx, created.ID, 8080, "GET /", "").Should(answerWith(http.StatusBadGateway, "was not found"))
	})

	It("makes a Sandbox of a SandboxTemplate, adds the agent, and serves the older routes", func() {
		template := newSandboxTemplate("plain")
		template.Annotations = map[string]string{seedbed.SeedSelectorAnnotation: seedbed.SeedLabel + "=" + far.Name}
		template.Spec.PersistentContents = []string{agents.PersistMemory, agents.PersistFilesystem}
		create(hub, template)
		reply, err := edge.Call(ctx, "POST /sandboxes", `{"templateID":"plain","timeout":600,"secure":true}`)
		Expect(reply, err).To(answerWith(http.StatusCreated, `"clientID":`, `"envdVersion":"0.6.4"`))
		sandbox := await(&madeByEdge()[0], beRunning(), beOn(far), endIn(10*time.Minute))
		Expect(awaitOn(far, podOf(sandbox)).Spec.InitContainers).To(ContainElement(HaveField("Name", "seedbed-agent")))
		path := "/sandboxes/" + regexp.MustCompile(`"sandboxID":"(\w+)"`).FindStringSubmatch(reply.Body)[1]

		Expect(edge.Call(ctx, "POST "+path+"/refreshes", `{"duration":3000}`)).To(answerWith(http.StatusNoContent))
		Expect(edge.Call(ctx, "POST "+path+"/connect", `{"timeout":60}`)).To(answerWith(http.StatusOK))
		Expect(fetch(hub, sandbox)()).To(endIn(3000*time.Second), "a connect only lengthens a life")
		Expect(edge.Call(ctx, "POST "+path+"/resume", `{}`)).To(answerWith(http.StatusConflict, "already running"))

		Expect(edge.Call(ctx, "POST "+path+"/pause", ``)).To(answerWith(http.StatusNoContent))
		Expect(fetch(hub, sandbox)()).To(And(beFrozen(), HaveField("Spec.ShutdownTime", BeNil())))
		Expect(edge.Call(ctx, "POST "+path+"/pause", ``)).To(answerWith(http.StatusConflict))
		Expect(edge.Call(ctx, "GET /sandboxes", "")).To(HaveField("Body", "[]\n"))
		Expect(edge.Call(ctx, "GET /v2/sandboxes?state=paused", "")).To(answerWith(http.StatusOK, `"templateID":"plain"`))
		Expect(edge.Call(ctx, "POST "+path+"/resume", `{"timeout":200}`)).To(answerWith(http.StatusCreated))
		Expect(fetch(hub, sandbox)()).To(And(beRunning(), endIn(200*time.Second)))

		Expect(edge.Call(ctx, "POST "+path+"/timeout", `{"timeout":0}`)).To(answerWith(http.StatusNoContent))
		awaitGone(far, podOf(sandbox))
		Expect(edge.Call(ctx, "DELETE "+path, "")).To(answerWith(http.StatusNotFound))
	})

	It("refuses a pool with no agent, and a pause that would lose the files", func() {
		set := stock(1)
		Expect(edge.Call(ctx, "POST /v2/sandboxes", fromPool)).To(answerWith(http.StatusBadRequest, "add {name: agent-runtime}"))
		Expect(madeByEdge()).To(BeEmpty())
		patch(hub, set, `{"spec":{"runtimes":[{"name":"agent-runtime"}]}}`)
		awaitOn(hub, set, beStocked())
		created := edge.Create(ctx, fromPool)
		Expect(edge.Call(ctx, "POST /sandboxes/"+created.ID+"/pause", "")).To(answerWith(http.StatusBadRequest, "persistentContents"))
		Expect(behind(created)).To(HaveField("Spec.Paused", false))
	})

	It("shows nothing to another namespace, even to one that copies the Sandbox's manifest and the key's hash", func() {
		stock(0, withAgent)
		created := edge.Create(ctx, `{"templateID":"warm","envVars":{"A":"b"}}`)
		original, key := behind(created), awaitOn(hub, &seedbed.APIKey{ObjectMeta: named("spec")})
		namespace = newNamespace()
		DeferCleanup(func() { deleteSandboxes(); namespace = original.Namespace })
		stranger := newEdgeClient()
		create(hub, &seedbed.APIKey{ObjectMeta: named("copied"), Spec: key.Spec})
		run("copy", withAgent, func(d *draft) {
			d.Labels = map[string]string{seedbed.IDPrefixLabel: original.Labels[seedbed.IDPrefixLabel]}
			d.Annotations = map[string]string{seedbed.E2BAnnotation: original.Annotations[seedbed.E2BAnnotation], seedbed.EnvAnnotation: original.Annotations[seedbed.EnvAnnotation]}
		})

		for _, route := range []string{"GET /sandboxes/ID", "DELETE /sandboxes/ID", "POST /v2/sandboxes/ID/connect", "POST /sandboxes/ID/pause", "GET /sandboxes/ID/metrics"} {
			Expect(stranger.Call(ctx, strings.Replace(route, "ID", created.ID, 1), "")).To(answerWith(http.StatusNotFound), route)
		}
		Expect(stranger.Call(ctx, "GET /v2/sandboxes", "")).To(HaveField("Body", "[]\n"))
		Expect(stranger.Call(ctx, "POST /v2/sandboxes", fromPool)).To(answerWith(http.StatusNotFound, "template"))
		awaitGateway()
		Expect(harness.Failure(admin().run("exec", "-n", namespace, "copy", "--", "env"))).To(ContainSubstring("cannot be decrypted"))
		Expect(edge.Call(ctx, "GET /v2/sandboxes", "")).To(answerWith(http.StatusOK, created.ID))
	})

	It("accepts a key from its creation until it is revoked, and stores only its hash", func() {
		tenant := newUser("seedbed-tenant")
		edge.Key = harness.LastLine(harness.Success(tenant.run("key", "create", "ci")))
		Expect(edge.Key).To(MatchRegexp(`^e2b_[0-9a-f]{40,}$`))
		Expect(edge.Call(ctx, "GET /v2/sandboxes", "")).To(answerWith(http.StatusOK))
		Expect(awaitOn(hub, &seedbed.APIKey{ObjectMeta: named("ci")}).Spec).To(Equal(seedbed.APIKeySpec{SHA256: fmt.Sprintf("%x", sha256.Sum256([]byte(edge.Key)))}))
		Expect(harness.Failure(tenant.run("key", "create", "ci"))).To(beOneError("already has a key ci"))
		Expect(harness.Failure(newUser("seedbed-tenant-viewer").run("key", "create", "mine"))).To(beOneError("forbidden"))
		Expect(tenant.run("key", "list")).To(MatchRegexp(`^NAMESPACE +NAME +AGE\n\S+ +ci .*\n\S+ +spec .*\n$`))
		for _, wrong := range []string{"", "e2b_", edge.Key + "0", edge.Key[:len(edge.Key)-1] + "x"} {
			Expect(harness.Edge{URL: edge.URL, Key: wrong}.Call(ctx, "GET /v2/sandboxes", "")).To(answerWith(http.StatusUnauthorized), wrong)
		}

		harness.Success(tenant.run("key", "revoke", "ci"))
		Eventually(edge.Call).WithArguments(ctx, "GET /v2/sandboxes", "").Should(answerWith(http.StatusUnauthorized))
		Expect(harness.Failure(tenant.run("key", "revoke", "ci"))).To(beOneError("has no key ci"))
	})

	It("lets neither a viewer nor a log learn envVars, IDs, tokens or keys", func() {
		value := "hush-" + namespace
		stock(1, withAgent, on(near), startPodServer().inPod)
		created := edge.Create(ctx, `{"templateID":"warm","envVars":{"TOKEN":"`+value+`"},"network":{"allowPublicTraffic":false}}`, "Idempotency-Key", "once")
		Expect(edge.Visit(ctx, created.ID, 81, "GET /", "", "E2B-Traffic-Access-Token", created.TrafficToken)).To(answerWith(http.StatusBadGateway))
		Expect(edge.Call(ctx, "POST /v2/sandboxes", `{"templateID":"warm","envVars":{"A":"`+value+`\u0000"}}`)).To(And(answerWith(http.StatusBadRequest), Not(answerWith(http.StatusBadRequest, value))))

		var shown []string
		for cluster, lists := range map[*devfleet.Cluster][]client.ObjectList{
			hub:  {&agents.SandboxList{}, &agents.SandboxClaimList{}, &seedbed.APIKeyList{}, &corev1.EventList{}},
			near: {&agents.SandboxList{}, &corev1.PodList{}, &corev1.EventList{}},
		} {
			for _, list := range lists {
				Expect(cluster.Client.List(ctx, list, client.InNamespace(namespace))).To(Succeed())
				encoded, err := json.Marshal(list)
				Expect(err).NotTo(HaveOccurred())
				shown = append(shown, string(encoded))
			}
		}
		logs, err := filepath.Glob(filepath.Join(artifacts, "logs", "*.log"))
		Expect(logs, err).To(ContainElement(HaveSuffix("edge.log")))
		for _, log := range logs {
			content, err := os.ReadFile(log)
			Expect(err).NotTo(HaveOccurred())
			shown = append(shown, string(content))
		}
		for _, secret := range []string{value, created.ID, created.AccessToken, created.TrafficToken, edge.Key} {
			Expect(slices.IndexFunc(shown, func(text string) bool { return strings.Contains(text, secret) })).To(Equal(-1), secret)
		}
	})

	It("may write Sandboxes and claims, and read no Secret but its own", func() {
		account := accountPrefix + seedbed.EdgeName
		Expect(may(hub, account, "create sandboxclaims.agents.kruise.io")).To(BeTrue())
		for _, action := range []string{"get secrets", "list seeds.seedbed.dev", "create apikeys.seedbed.dev", "create pods", "update sandboxes.agents.kruise.io/status", "create sandboxes.access.seedbed.dev/exec"} {
			Expect(may(hub, account, action)).To(BeFalse(), action)
		}
	})
})
