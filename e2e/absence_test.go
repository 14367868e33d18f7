package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// slowHub returns a kubeconfig for the hub, through a proxy that delays each list of Sandboxes.
func slowHub(delay time.Duration) string {
	GinkgoHelper()
	proxy := adminProxy(hub)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if strings.HasSuffix(req.URL.Path, "v1alpha1/sandboxes") {
			time.Sleep(delay) // This delay is the injected fault.
		}
		proxy.ServeHTTP(w, req)
	}))
	DeferCleanup(server.Close)
	DeferCleanup(server.CloseClientConnections)
	return harness.WriteFile("slow", fmt.Sprintf(`{current-context: a, contexts: [{name: a, context: {cluster: a}}], clusters: [{name: a, cluster: {server: %q}}]}`, server.URL))
}

var _ = Describe("The hub, when objects seem to be absent,", Label("local"), func() {
	It("deletes and creates nothing when it starts while lists are slow on the hub and on the spoke", disruptive, func() {
		sandbox := run("box", on(near))
		written := writesBySeedbed(near)
		Expect(near.Delay(time.Second)).To(Succeed())
		DeferCleanup(near.Heal)
		Expect(hub.Restart(ctx, "--kubeconfig", slowHub(3*time.Second))).To(Succeed())
		DeferCleanup(restart, hub)
		run("canary", on(near))
		Expect(slices.DeleteFunc(writesBySeedbed(near), func(write string) bool { return strings.HasSuffix(write, " canary") })).To(Equal(written))
		await(sandbox, beRunning(), haveItsPod(sandbox))
	})

	It("keeps a spoke's own namespace and its contents when the hub's namespace of that name is deleted", func() {
		adoptNamespace(near)
		theirs := create(near, newSecret("theirs", "x"))
		run("box", on(near))
		remove(hub, ownNamespace())
		expectNothingLeft(near)
		Expect(fetch(near, ownNamespace())()).To(HaveField("DeletionTimestamp", BeNil()))
		Expect(fetch(near, theirs)()).To(HaveField("ResourceVersion", theirs.ResourceVersion))
	})

	It("leaks no goroutine and no metric series when a Seed is added and removed", disruptive, func() {
		goroutines := func() (int, error) {
			metrics, err := hub.Metrics(ctx)
			Expect(err).NotTo(HaveOccurred())
			Expect(metrics).NotTo(ContainSubstring(far.Name))
			return strconv.Atoi(regexp.MustCompile(`\ngo_goroutines (\d+)`).FindStringSubmatch(metrics)[1])
		}
		seed, credential := awaitHealthy(far), credentialOf(far)
		leaveForSpec(far)
		secret := create(hub, &corev1.Secret{ObjectMeta: secretOf("passing").ObjectMeta, Data: map[string][]byte{seedbed.DefaultKubeconfigKey: credential}})
		seed.Spec.Connection.KubeconfigSecretRef.Name = secret.Name
		before, err := goroutines()
		Expect(err).NotTo(HaveOccurred())
		for range 10 {
			Expect(hub.Client.Create(ctx, &seedbed.Seed{ObjectMeta: seedOf(far).ObjectMeta, Spec: seed.Spec})).To(Succeed())
			remove(hub, awaitHealthy(far))
		}
		Eventually(goroutines).Should(BeNumerically("<", before+10))
	})
})
