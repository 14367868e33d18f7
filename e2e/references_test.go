package e2e

import (
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func newSecret(name, value string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: named(name), StringData: map[string]string{"key": value}}
}

func hold(value string) types.GomegaMatcher {
	return HaveField("Data", HaveKeyWithValue("key", BeEquivalentTo(value)))
}

func mounting(secret string) option {
	return func(d *draft) {
		main := &d.pod.Spec.Containers[0]
		main.VolumeMounts = append(main.VolumeMounts, corev1.VolumeMount{Name: secret, MountPath: "/" + secret})
		d.pod.Spec.Volumes = append(d.pod.Spec.Volumes, corev1.Volume{Name: secret, VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secret}}})
	}
}

func withEnvFrom(configMap string, optional bool) option {
	return func(d *draft) {
		d.pod.Spec.Containers[0].EnvFrom = []corev1.EnvFromSource{{ConfigMapRef: &corev1.ConfigMapEnvSource{
			LocalObjectReference: corev1.LocalObjectReference{Name: configMap}, Optional: &optional,
		}}}
	}
}

var _ = Describe("A Sandbox's reference", func() {
	secrets := func() ([]string, error) { return names(near, &corev1.SecretList{}) }

	It("is copied to its spoke, with no other object, and is deleted there with its last user", func() {
		secret := create(hub, newSecret("login", "one"))
		create(hub, newSecret("unused", "x"))
		pull := newSecret("pull", "")
		pull.Type, pull.StringData = corev1.SecretTypeDockerConfigJson, map[string]string{corev1.DockerConfigJsonKey: "{}"}
		create(hub, pull)
		settings := create(hub, &corev1.ConfigMap{ObjectMeta: named("settings"), Data: map[string]string{"key": "one"}})
		robot := create(hub, &corev1.ServiceAccount{ObjectMeta: named("robot"), ImagePullSecrets: []corev1.LocalObjectReference{{Name: "pull"}}})

		first := apply("first", on(near), mounting("login"), withEnvFrom("settings", false), func(d *draft) { d.pod.Spec.ServiceAccountName = "robot" })
		second := run("second", on(near), mounting("login"))
		await(first, beRunning())
		Expect(secrets()).To(ConsistOf("login", "pull"))
		Expect(names(far, &corev1.SecretList{})).To(BeEmpty())
		Expect(awaitOn(near, podOf(first)).Spec.ImagePullSecrets).To(Equal(robot.ImagePullSecrets))
		awaitOn(near, secret, hold("one"))

		By("following changes")
		patch(hub, secret, `{"stringData":{"key":"two"}}`)
		patch(hub, settings, `{"data":{"key":"two"}}`)
		awaitOn(near, secret, hold("two"))
		awaitOn(near, settings, hold("two"))

		remove(hub, first)
		Expect(secrets()).To(ConsistOf("login"))
		Expect(names(near, &corev1.ConfigMapList{})).NotTo(ContainElement("settings"))
		Expect(names(near, &corev1.ServiceAccountList{})).NotTo(ContainElement("robot"))
		remove(hub, second)
		Expect(secrets()).To(BeEmpty())
	})

	It("arrives before the copy, and costs no write at rest", disruptive, Label("local"), func() {
		create(hub, newSecret("login", "one"))
		run("box", on(near), mounting("login"))
		writes := func() []string {
			return slices.DeleteFunc(writesBySeedbed(near), func(write string) bool {
				return !strings.HasPrefix(write, "seedbed-hub-access") || strings.HasSuffix(write, "canary") || strings.Contains(write, "namespaces")
			})
		}
		expected := []string{"seedbed-hub-access: create secrets login", "seedbed-hub-access: create sandboxes box"}
		Eventually(writes).Should(Equal(expected))
		restart(hub)
		run("canary", on(near), mounting("login"))
		Consistently(writes).Should(Equal(expected))
	})

	It("is waited for by name, unless it is optional", func() {
		sandbox := await(apply("box", on(near), mounting("login"), withEnvFrom("maybe", true)),
			inPhase("Pending"), haveCondition("Dispatched", "False", "ReferenceMissing", "Secret login"))
		Expect(names(near, &agents.SandboxList{})).To(BeEmpty())
		secret := create(hub, newSecret("login", "one"))
		await(sandbox, beRunning())
		awaitOn(near, create(hub, &corev1.ConfigMap{ObjectMeta: named("maybe")}))

		By("being removed from the spoke when it is deleted, and blocking no pause")
		remove(hub, secret)
		awaitGone(near, secret)
		await(sandbox, inPhase("Running"), haveCondition("Dispatched", "False", "UpdatePending", "Secret login"))
		setPaused(sandbox, true)
		await(sandbox, bePaused())
	})

	It("follows a Secret that is recreated with another type while the hub is down", disruptive, func() {
		secret := newSecret("login", "one")
		secret.Immutable = new(true)
		create(hub, secret)
		run("box", on(near), mounting("login"))
		kill(hub)
		remove(hub, secret)
		secret = newSecret("login", "two")
		secret.Type = "seedbed.test/other"
		create(hub, secret)
		restart(hub)
		awaitOn(near, secret, hold("two"), HaveField("Type", secret.Type))
	})

	It("stays for as long as a Pod of an earlier spec needs it", func() {
		create(hub, newSecret("old", "x"))
		create(hub, newSecret("new", "x"))
		sandbox := run("box", on(near), mounting("old"))
		patch(hub, sandbox, `{"spec":{"template":%s}}`, newSandbox("box", mounting("new")).Spec.Template.Raw)
		await(sandbox, beCurrent(), haveCondition("InplaceUpdate", "False", "Failed"))
		Consistently(secrets).Should(ConsistOf("old", "new"))

		setPaused(sandbox, true)
		Eventually(secrets).Should(ConsistOf("new"))
	})

	It("is never a service-account token", func() {
		create(hub, &corev1.ServiceAccount{ObjectMeta: named("robot")})
		token := &corev1.Secret{ObjectMeta: named("token"), Type: corev1.SecretTypeServiceAccountToken}
		metav1.SetMetaDataAnnotation(&token.ObjectMeta, corev1.ServiceAccountNameKey, "robot")
		create(hub, token)
		await(apply("box", on(near), mounting("token")), haveCondition("Dispatched", "False", "ReferenceRefused", "Secret token", "service-account token"))
		Expect(secrets()).To(BeEmpty())
	})

	It("is never a Seed's credential", disruptive, func() {
		sandbox := boxWith(`{securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
  containers: [{name: main, image: any, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}],
  volumes: [{name: v, secret: {secretName: ` + secretOf(far.Name).Name + `}}]}`)().(*agents.Sandbox)
		sandbox.Namespace = seedbed.SystemNamespace
		patchForSpec(near, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: seedbed.SystemNamespace}},
			`{"metadata":{"labels":{"seedbed.dev/adopted":"true"}}}`, `{"metadata":{"labels":{"seedbed.dev/adopted":null}}}`)
		await(create(hub, sandbox), haveCondition("Dispatched", "False", "ReferenceRefused", "Seeds' credentials"))
	})

	It("can be the spoke's own object only if its admin has labelled it, and is then never changed", func() {
		adoptNamespace(near)
		own := create(near, newSecret("login", "the spoke's"))
		create(hub, newSecret("login", "the hub's"))
		sandbox := await(apply("box", on(near), mounting("login")), haveCondition("Dispatched", "False", "ReferenceRefused", "its own Secret login", "seedbed.dev/adopted=true"))

		Expect(near.Client.Patch(ctx, own, mergePatch(`{"metadata":{"labels":{"seedbed.dev/adopted":"true"}}}`))).To(Succeed())
		remove(hub, await(sandbox, beRunning()))
		Expect(fetch(near, own)()).To(HaveField("ResourceVersion", own.ResourceVersion))
	})

	It("is deleted when all its users are deleted at once", func() {
		create(hub, newSecret("login", "x"))
		for _, sandbox := range []*agents.Sandbox{apply("a", on(near), mounting("login")), apply("b", on(near), mounting("login")), apply("c", on(near), mounting("login"))} {
			await(sandbox, beRunning())
		}
		deleteSandboxes()
		Expect(secrets()).To(BeEmpty())
	})

	It("changes in a running container", Label("kind"), func() {
		secret := create(hub, newSecret("login", "one"))
		sandbox := run("box", on(near), mounting("login"))
		Expect(shell(sandbox, "cat /login/key")).To(Equal("one"))
		patch(hub, secret, `{"stringData":{"key":"two"}}`)
		awaitOn(near, secret, hold("two"))
		// Without a change to the Pod, the kubelet syncs its volumes only once a minute.
		patch(near, podOf(sandbox), `{"metadata":{"annotations":{"nudge":"yes"}}}`)
		Eventually(shell).WithArguments(sandbox, "cat /login/key").Should(Equal("two"))
	})
})
