package e2e

import (
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var _ = Describe("The gateway", func() {
	It("says in one line why it cannot connect to a workload", func() {
		tenant := newUser("seedbed-tenant")
		await(apply("unplaced", selecting("no=such")), beUnplaced())
		await(apply("paused", func(d *draft) { d.Spec.Paused = true }), bePaused())
		for name, cause := range map[string]string{"unplaced": "is not placed yet: 0/", "paused": "seedbed resume paused", "absent": "has no workload absent"} {
			for _, args := range [][]string{{"exec", name, "--", "true"}, {"logs", name}, {"port-forward", name, "80"}, {"cp", name + ":/a", "b"}} {
				Eventually(func() string { return harness.Failure(tenant.run(args...)) }).Should(beOneError(cause), "%v", args)
			}
		}
		frozen := run("frozen", keeping("memory"))
		Expect(harness.Failure(tenant.run("exec", "frozen", "-c", "seedbed-warden", "--", "true"))).To(beOneError("Seedbed's own use"))
		Expect(harness.Failure(tenant.run("logs", "frozen", "-c", "other"))).To(beOneError(`no container "other"; available: main`))
		harness.Success(tenant.run("pause", "frozen"))
		await(frozen, beFrozen())
		Expect(harness.Failure(tenant.run("exec", "frozen", "--", "true"))).To(beOneError("is paused"))
	})

	It("follows the hub's RBAC, and refuses exec to a user who may only read", func() {
		run("box")
		create(hub, &rbacv1.ClusterRole{
			ObjectMeta: metav1.ObjectMeta{Name: namespace}, Rules: []rbacv1.PolicyRule{{APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get"}}},
		})
		for _, reader := range []user{newUser("seedbed-tenant-viewer"), newUser(namespace)} {
			harness.Success(reader.run("logs", "box"))
			Expect(harness.Failure(reader.run("exec", "box", "--", "true"))).To(beOneError("forbidden", "sandboxes/exec"))
		}

		By("keeping a tenant to its namespace")
		tenant := newUser("seedbed-tenant")
		deleteSandboxes()
		namespace = newNamespace()
		run("box")
		Expect(harness.Failure(tenant.run("exec", "-n", namespace, "box", "--", "true"))).To(beOneError("forbidden"))
		for _, path := range []string{"exec?command=true&stdout=1", "attach", "log", "portforward", "proxy/80/", "pods", "events"} {
			Expect(tenant.raw("sandboxes/box/"+path)).To(HaveHTTPStatus(http.StatusForbidden), path)
		}
	})

	It("reaches only the named workload's Pods, and shows only some of their fields", func() {
		run("box", on(near), func(d *draft) { d.pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "HIDDEN"}} })
		awaitOn(hub, deploy("app", component("web"), component("db")), beReady())
		Expect(admin().raw("erdas/app/log?pod=box")).To(HaveHTTPBody(ContainSubstring(`has no Pod \"box\"; available: db-`)))
		Expect(admin().raw("erdas/app/log?container=web")).To(HaveHTTPStatus(http.StatusOK))
		Expect(admin().raw("sandboxes/box/pods")).To(HaveHTTPBody(And(ContainSubstring(image), Not(ContainSubstring("HIDDEN")))))
		patch(near, podOf(newSandbox("box")), `{"metadata":{"labels":{%q:"anothers"}}}`, seedbed.BindingIDLabel)
		Expect(admin().raw("sandboxes/box/log")).To(HaveHTTPStatus(http.StatusBadRequest))
		patch(near, podOf(newSandbox("box")), `{"metadata":{"labels":{%q:%q}}}`, seedbed.BindingIDLabel, awaitOn(near, newSandbox("box")).Labels[seedbed.BindingIDLabel])
	})

	It("answers nobody but the hub's API server", Label("local"), func() {
		service := awaitOn(hub, &corev1.Service{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: seedbed.GatewayName}})
		web, err := rest.HTTPClientFor(&rest.Config{BearerToken: hub.Config.BearerToken, TLSClientConfig: rest.TLSClientConfig{Insecure: true}})
		Expect(err).NotTo(HaveOccurred())
		req, _ := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("https://127.0.0.1:%d/apis/%s", service.Spec.Ports[0].Port, seedbed.AccessGroupVersion), nil)
		req.Header = http.Header{"X-Remote-User": {"admin"}, "X-Remote-Group": {"system:masters"}}
		Expect(web.Do(req)).To(HaveHTTPStatus(http.StatusUnauthorized))
	})

	It("replaces its certificate, and ends its streams to a Seed that is cut off", disruptive, func() {
		secret := awaitOn(hub, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: seedbed.GatewayName}})
		Expect(hub.Client.Delete(ctx, secret)).To(Succeed())
		awaitOn(hub, secret, HaveField("UID", Not(Equal(secret.UID))))
		awaitGateway()
		run("box", on(far), running("echo Container; trap exit TERM; sleep inf & wait"))
		run("other", on(near))
		log := admin().start(nil, "logs", "-f", "--timeout", "1s", "-n", namespace, "box")
		Eventually(log).Should(gbytes.Say("Container"))

		cut(far)
		Expect(harness.Failure(cli("logs", "-n", namespace, "box"))).To(beOneError("did not answer"))
		harness.Success(cli("logs", "-n", namespace, "other"))
		Eventually(log).Should(gexec.Exit(1))
		Expect(harness.Failure(cli("logs", "-n", namespace, "box"))).To(beOneError("unreachable"))
		Expect(harness.Failure(cli("doctor"))).To(MatchRegexp(`FAILED +Seed ` + far.Name + ` is Unhealthy.\n.*check the spoke's API server`))
	})
})
