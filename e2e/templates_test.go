package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// from makes a Sandbox refer to a template. The kind may be empty.
func from(kind, name string) option {
	return func(d *draft) {
		if d.Spec.TemplateRef = (&agents.TemplateRef{Name: name}); kind != "" {
			d.Spec.TemplateRef.Kind = &kind
		}
	}
}

func newSandboxTemplate(name string, options ...option) *agents.SandboxTemplate {
	GinkgoHelper()
	spec := newSandbox(name, options...).Spec
	return &agents.SandboxTemplate{ObjectMeta: named(name), Spec: agents.SandboxTemplateSpec{
		Blueprint: spec.Blueprint, PersistentContents: spec.PersistentContents, Runtimes: spec.Runtimes,
	}}
}

func newPodTemplate(name string, options ...option) *corev1.PodTemplate {
	return &corev1.PodTemplate{ObjectMeta: named(name), Template: newDraft(name, options...).pod}
}

func originOf(sandbox *agents.Sandbox) string {
	GinkgoHelper()
	return awaitOn(spokeOf(sandbox), podOf(sandbox)).Annotations["origin"]
}

func snapshotOf(sandbox *agents.Sandbox) *appsv1.ControllerRevision {
	GinkgoHelper()
	return &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{
		Namespace: seedbed.SystemNamespace, Name: bindingOf(sandbox).Template,
	}}
}

var _ = Describe("A templateRef", func() {
	origin := func(value string) option { return withPodAnnotation("origin", value) }

	It("waits for its template, and with no kind takes a PodTemplate first", func() {
		early := await(apply("early", from("", "t")), haveCondition("Placed", "False", "TemplateMissing", "PodTemplate or SandboxTemplate named t"))
		create(hub, newSandboxTemplate("t", origin("SandboxTemplate")))
		Expect(originOf(await(early, beRunning()))).To(Equal("SandboxTemplate"))

		create(hub, newPodTemplate("t", origin("PodTemplate")))
		plain, explicit := apply("plain", from("", "t")), apply("explicit", from("SandboxTemplate", "t"))
		Expect(originOf(await(plain, beRunning()))).To(Equal("PodTemplate"))
		Expect(originOf(await(explicit, beRunning()))).To(Equal("SandboxTemplate"))
	})

	It("inherits all four fields of a SandboxTemplate, which no spoke needs", func() {
		runtime := offerRuntime(near, `{"labels": {"injected": "yes"}}`)
		create(hub, newSandboxTemplate("t", withPVC, keeping("memory"), withRuntime(runtime)))
		sandbox := run("box", from("", "t"))

		Expect(sandbox.Spec).To(Equal(agents.SandboxSpec{TemplateRef: &agents.TemplateRef{Name: "t"}}))
		Expect(awaitOn(near, podOf(sandbox)).Labels).To(HaveKey("injected"))
		Expect(names(near, &corev1.PersistentVolumeClaimList{})).To(ConsistOf("data-box"))
		Expect(names(near, &agents.SandboxTemplateList{})).Error().To(MatchError(meta.IsNoMatchError, "IsNoMatchError"))
		setPaused(sandbox, true)
		await(sandbox, beFrozen())
	})

	It("is not harmed when its template is edited or deleted, even at a resume", func() {
		template := create(hub, newSandboxTemplate("t", origin("first")))
		old, twin := apply("old", from("", "t")), apply("twin", from("", "t"))
		old, twin = await(old, beRunning()), await(twin, beRunning())
		Expect(awaitOn(hub, snapshotOf(old)).Name).To(Equal(snapshotOf(twin).Name))

		patch(hub, template, `{"spec":{"template":{"metadata":{"annotations":{"origin":"second"}}}}}`)
		Expect(originOf(run("new", from("", "t")))).To(Equal("second"))
		remove(hub, template)
		setPaused(old, true)
		await(old, bePaused())
		setPaused(old, false)
		Expect(originOf(await(old, beRunning()))).To(Equal("first"))
		Expect(fetch(hub, twin)()).To(HaveField("ResourceVersion", twin.ResourceVersion))
	})

	It("follows in place when it is pointed at another template", func() {
		create(hub, newPodTemplate("one", origin("one")))
		sandbox := run("box", from("PodTemplate", "one"))
		patch(hub, sandbox, `{"spec":{"templateRef":{"name":"two"}}}`)
		await(sandbox, inPhase("Running"), haveCondition("Admitted", "False", "TemplateMissing", "named two"))

		create(hub, newPodTemplate("two", origin("two")))
		await(sandbox, beUpdated(), haveItsPod(sandbox), lackCondition("Admitted"))
		Expect(originOf(sandbox)).To(Equal("two"))
	})

	It("names the field of a faulty template, and continues once that is fixed", func() {
		template := newSandboxTemplate("t")
		good := template.Spec.Template.Raw
		template.Spec.Template.Raw = []byte(`{"spec":{"containers":[{"name":"main","imagee":"x"}]}}`)
		create(hub, template)
		sandbox := await(apply("box", from("", "t")), haveCondition("Placed", "False", "InvalidSpec", "template t", "imagee"))
		patch(hub, template, `{"spec":{"template":%s}}`, good)
		await(sandbox, beRunning())
	})
})
