package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// namespace is the running spec's own namespace on the hub.
var namespace string

const image = "busybox:1.37"

func newNamespace() string {
	GinkgoHelper()
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
	Expect(hub.Client.Create(ctx, created)).To(Succeed())
	return created.Name
}

// draft is a Sandbox before its templates are encoded.
type draft struct {
	agents.Sandbox
	pod    corev1.PodTemplateSpec
	claims []corev1.PersistentVolumeClaim
}

type option func(*draft)

func withAnnotation(key, value string) option {
	return func(d *draft) { metav1.SetMetaDataAnnotation(&d.ObjectMeta, key, value) }
}

func selecting(selector string) option {
	return withAnnotation(seedbed.SeedSelectorAnnotation, selector)
}

func on(spoke *devfleet.Cluster) option { return selecting(seedbed.SeedLabel + "=" + spoke.Name) }

func withPodAnnotation(key, value string) option {
	return func(d *draft) { metav1.SetMetaDataAnnotation(&d.pod.ObjectMeta, key, value) }
}

// running makes the container run a script once.
func running(script string) option {
	return func(d *draft) {
		d.pod.Spec.RestartPolicy, d.pod.Spec.Containers[0].Command = corev1.RestartPolicyNever, []string{"sh", "-c", script}
	}
}

// exiting ends the container with that code, whether it is real or simulated.
func exiting(code string) option {
	return func(d *draft) {
		running("exit " + code)(d)
		withPodAnnotation(devfleet.ExitCodeAnnotation, code)(d)
	}
}

// withAbsentImage keeps the container from starting, whether it is real or simulated.
func withAbsentImage(d *draft) {
	d.pod.Spec.Containers[0].Image, d.pod.Spec.Containers[0].ImagePullPolicy = "absent:1", corev1.PullNever
	withPodAnnotation(devfleet.WaitingAnnotation, "ErrImageNeverPull")(d)
}

// imageAlias is another name of image, which the kubelet takes for another image.
const imageAlias = "library/" + image

func withImageAlias(d *draft) { d.pod.Spec.Containers[0].Image = imageAlias }

func withPVC(d *draft) {
	d.pod.Spec.Containers[0].VolumeMounts = []corev1.VolumeMount{{Name: "data", MountPath: "/data"}}
	d.claims = []corev1.PersistentVolumeClaim{{
		ObjectMeta: metav1.ObjectMeta{Name: "data"},
		Spec: corev1.PersistentVolumeClaimSpec{Resources: corev1.VolumeResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")},
		}},
	}}
}

func withLaterFields(d *draft) {
	d.Spec.UpgradePolicy = &agents.UpgradePolicy{Type: "Recreate"}
	d.Spec.Lifecycle = &agents.Lifecycle{PreUpgrade: &agents.UpgradeAction{Exec: &corev1.ExecAction{Command: []string{"sync"}}}}
	d.Spec.PauseStrategy = &agents.PauseStrategy{Type: "Hibernate", HibernateStrategy: &agents.HibernateStrategy{Type: "Snapshot"}}
}

func newDraft(name string, options ...option) *draft {
	d := &draft{}
	d.ObjectMeta = named(name)
	d.pod.Spec = corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(1)),
		Containers:                    []corev1.Container{{Name: "main", Image: image, Command: []string{"sleep", "inf"}}},
	}
	for _, apply := range options {
		apply(d)
	}
	return d
}

func newSandbox(name string, options ...option) *agents.Sandbox {
	GinkgoHelper()
	d := newDraft(name, options...)
	if d.Spec.TemplateRef == nil {
		var err error
		d.Spec.Blueprint, err = agents.NewBlueprint(d.pod, d.claims...)
		Expect(err).NotTo(HaveOccurred())
	}
	return &d.Sandbox
}

// apply creates a Sandbox on the hub.
func apply(name string, options ...option) *agents.Sandbox {
	GinkgoHelper()
	sandbox := newSandbox(name, options...)
	Expect(hub.Client.Create(ctx, sandbox)).To(Succeed())
	return sandbox
}

// run creates a Sandbox on the hub, and returns it once it is Running and Ready.
func run(name string, options ...option) *agents.Sandbox {
	GinkgoHelper()
	return await(apply(name, options...), beRunning())
}

// await returns the hub's Sandbox once it matches.
func await(sandbox *agents.Sandbox, matchers ...types.GomegaMatcher) *agents.Sandbox {
	GinkgoHelper()
	return awaitOn(hub, sandbox, matchers...)
}

func setPaused(sandbox *agents.Sandbox, paused bool) {
	GinkgoHelper()
	patch(hub, sandbox, `{"spec":{"paused":%t}}`, paused)
}

func podOf(sandbox *agents.Sandbox) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: sandbox.Namespace, Name: sandbox.Name}}
}

func spokeOf(sandbox *agents.Sandbox) *devfleet.Cluster {
	return fleet.Cluster(sandbox.Labels[seedbed.SeedLabel])
}

func deleteSandboxes() {
	// A busy API server can give up on deleting hundreds in one request.
	Eventually(func() error { return hub.Client.DeleteAllOf(ctx, &agents.Sandbox{}, client.InNamespace(namespace)) }).Should(Succeed())
	// One Sandbox is enough to tell, and listing hundreds at every poll would slow their deletion.
	Eventually(func() ([]agents.Sandbox, error) {
		list := &agents.SandboxList{}
		err := hub.Client.List(ctx, list, client.InNamespace(namespace), client.Limit(1))
		return list.Items, err
	}).Should(BeEmpty())
}

// expectNothingLeft does not wait: by the time a Sandbox is gone from the hub, its spoke must be clean.
func expectNothingLeft(spoke *devfleet.Cluster) {
	GinkgoHelper()
	for _, list := range []client.ObjectList{&agents.SandboxList{}, &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}} {
		Expect(names(spoke, list)).To(BeEmpty())
	}
}

func inPhase(phase agents.SandboxPhase) types.GomegaMatcher {
	return HaveField("Status.Phase", phase)
}

// beCurrent matches a Sandbox whose status describes its present spec.
func beCurrent() types.GomegaMatcher {
	return Satisfy(func(s *agents.Sandbox) bool { return s.Status.ObservedGeneration == s.Generation })
}

func beRunning() types.GomegaMatcher {
	return And(inPhase(agents.SandboxRunning), beCurrent(), haveCondition("Ready", "True", agents.ReasonPodReady))
}

func bePaused() types.GomegaMatcher {
	return And(inPhase(agents.SandboxPaused), beCurrent(), haveCondition(agents.ConditionPaused, "True", agents.ReasonDeletePod))
}

// haveCondition matches a Sandbox with that condition, whose message holds each of the words.
func haveCondition(conditionType string, status metav1.ConditionStatus, reason string, words ...string) types.GomegaMatcher {
	return HaveField("Status.Conditions", ContainElement(And(HaveField("Type", conditionType), beCondition(status, reason, words))))
}

func lackCondition(conditionType string) types.GomegaMatcher {
	return HaveField("Status.Conditions", Not(ContainElement(HaveField("Type", conditionType))))
}

func beCondition(status metav1.ConditionStatus, reason string, words []string) types.GomegaMatcher {
	matchers := []types.GomegaMatcher{HaveField("Status", status), HaveField("Reason", reason)}
	for _, word := range words {
		matchers = append(matchers, HaveField("Message", ContainSubstring(word)))
	}
	return And(matchers...)
}
