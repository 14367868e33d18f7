package e2e

import (
	"context"
	"fmt"
	"net/http"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

func recreating(d *draft) { d.Spec.UpgradePolicy = &agents.UpgradePolicy{Type: agents.UpgradeRecreate} }

func withEdition(edition string) option {
	return func(d *draft) { d.pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "EDITION", Value: edition}} }
}

func setHook(sandbox *agents.Sandbox, hook, script string, timeoutSeconds int) {
	GinkgoHelper()
	patch(hub, sandbox, `{"spec":{"lifecycle":{%q:{"exec":{"command":["sh","-c",%q]},"timeoutSeconds":%d}}}}`, hook, script, timeoutSeconds)
}

func beUpgraded() types.GomegaMatcher {
	return And(beRunning(), haveCondition("Upgrading", "True", "Succeeded"), lackCondition("InplaceUpdate"), lackCondition("SpecApplied"))
}

func beUpgrading(step string, words ...string) types.GomegaMatcher {
	return And(inPhase(agents.SandboxUpgrading), beCurrent(), haveCondition("Upgrading", "False", step, words...), haveCondition("Ready", "False", "Upgrading"))
}

var _ = Describe("The upgradePolicy Recreate", Label("containers"), func() {
	It("replaces the Pod for any change of the template, survives bad ones, and keeps the PVC", func() {
		sandbox := run("box", on(near), recreating, withPVC)
		pvc := pvcOn(near, "data-box")

		By("leaving the Pod alone when something else changes")
		patch(hub, sandbox, `{"metadata":{"labels":{"touched":"yes"}},"spec":{"shutdownTime":"2040-01-01T00:00:00Z"}}`)
		await(sandbox, beRunning(), haveItsPod(sandbox), lackCondition("Upgrading"))

		By("keeping the old Pod if the new one would be refused")
		change(sandbox, withPVC, func(d *draft) { d.pod.Spec.Hostname = "Not_Valid" })
		await(sandbox, beUpgrading("PreUpgradeFailed", "spec.hostname"), haveItsPod(sandbox))
		change(sandbox, withPVC, func(d *draft) { d.pod.Spec.RuntimeClassName = new("absent") })
		await(sandbox, haveCondition("Admitted", "False", "SeedUnable", "RuntimeClass absent"), haveItsPod(sandbox))
		change(sandbox, withPVC, func(d *draft) { d.pod.Spec.NodeSelector = map[string]string{"kubernetes.io/arch": "absent"} })
		await(sandbox, haveCondition("Admitted", "False", "SeedUnable", "a node that matches"), haveItsPod(sandbox))

		By("going on from a Pod that does not start")
		change(sandbox, withPVC, withAbsentImage)
		await(sandbox, beUpgrading("UpgradePodFailed", "ErrImageNeverPull"))
		awaitEvent("UpgradePodFailed", "ErrImageNeverPull")
		change(sandbox, withPVC, withEdition("2"))
		await(sandbox, beUpgraded(), Not(haveItsPod(sandbox)), havePVC(pvc), lackCondition("DataLost"), lackCondition("Interrupted"))
		Expect(awaitOn(near, podOf(sandbox)).Spec.Containers[0].Env).To(ContainElement(HaveField("Value", "2")))
		expectKept(near, pvc)
	})

	It("keeps the Seed and the PVC of a Sandbox whose first Pod has a node but is still Pending", func() {
		sandbox := await(apply("box", on(near), recreating, withPVC, withAbsentImage), inPhase("Pending"), haveCondition("Ready", "False", "StartContainerFailed"))
		pvc := pvcOn(near, "data-box")
		change(sandbox, withPVC, func(d *draft) { d.pod.Spec.Hostname = "Not_Valid" })
		await(sandbox, beUpgrading("PreUpgradeFailed", "spec.hostname"), haveItsPod(sandbox))
		change(sandbox, withPVC)
		await(sandbox, beUpgraded(), havePVC(pvc))
	})

	It("keeps the old Pod if the spoke would refuse the new one or its PVC, and can still be deleted", Label("local"), func() {
		adoptNamespace(near)
		sandbox := run("box", on(near), recreating)
		patch(hub, sandbox, `{"spec":{"template":%s,"volumeClaimTemplates":[{"metadata":{"name":"more"},"spec":{"storageClassName":"absent","resources":{"requests":{"storage":"1Mi"}}}}]}}`,
			newSandbox("box", withEdition("2")).Spec.Template.Raw)
		await(sandbox, beUpgrading("PreUpgradeFailed", "PVC more-box", `"absent" not found`), haveItsPod(sandbox))

		var code atomic.Int32
		intercept(near, func(_ context.Context, req admission.Request) admission.Response {
			if req.Operation == "CREATE" && req.Kind.Kind == "Pod" {
				return admission.Errored(code.Load(), fmt.Errorf("the webhook answers %d", code.Load()))
			}
			return admission.Allowed("")
		})
		for _, answer := range []int32{http.StatusForbidden, http.StatusInternalServerError} {
			code.Store(answer)
			change(sandbox, withEdition(fmt.Sprint(answer)))
			await(sandbox, beUpgrading("PreUpgradeFailed", fmt.Sprint("the webhook answers ", answer)), haveItsPod(sandbox))
		}
		remove(hub, sandbox)
		awaitGone(near, podOf(sandbox))
	})

	It("goes ahead of a pause, but not beyond a quota", func() {
		impose(`hard: {cpu: 20m}`)
		sandbox := run("box", on(near), recreating, withResources(`requests: {cpu: 10m}`))
		growAndPause := func(cpu string) {
			patch(hub, sandbox, `{"spec":{"paused":true,"template":%s}}`, newSandbox("box", withResources(`requests: {cpu: `+cpu+`}`)).Spec.Template.Raw)
		}
		growAndPause("30m")
		await(sandbox, haveCondition("Admitted", "False", "OverQuota"), haveItsPod(sandbox))
		growAndPause("20m")
		await(sandbox, bePaused(), haveCondition("Upgrading", "True", "Succeeded"))
	})

	It("is what apply --wait advises for a change that the Pod cannot take, and waits for the resume of a frozen Sandbox", func() {
		applyAndWait := func(timeout string, options ...option) (string, error) {
			return cli("apply", "-f", manifest(newSandbox("box", append(options, on(near))...), agents.SandboxKind), "--wait", timeout)
		}
		harness.Success(applyAndWait("2m", withEdition("1")))
		sandbox := await(newSandbox("box"), beRunning())
		Expect(harness.Failure(applyAndWait("1ms", withEdition("2")))).To(ContainSubstring("sandbox/box is still"))
		await(sandbox, haveCondition("InplaceUpdate", "False", "Failed"))
		Expect(harness.Failure(applyAndWait("1ms", withEdition("2")))).To(And(ContainSubstring("is still not updated"), ContainSubstring("upgradePolicy")))
		harness.Success(applyAndWait("2m", withEdition("2"), recreating, keeping("memory")))
		sandbox = await(sandbox, beUpgraded(), Not(haveItsPod(sandbox)))

		harness.Success(cli("pause", "box", "-n", namespace))
		harness.Success(applyAndWait("2m", withEdition("3"), recreating, keeping("memory")))
		await(sandbox, beFrozen(), haveItsPod(sandbox))
		harness.Success(cli("resume", "box", "-n", namespace))
		await(sandbox, beUpgraded(), Not(haveItsPod(sandbox)))
	})

	It("runs no hook for a first Pod whose command does not exist, and goes on from a Pod that exits or crashes before postUpgrade", Label("kind"), func() {
		running := func(command ...string) option {
			return func(d *draft) {
				d.pod.Spec.RestartPolicy, d.pod.Spec.Containers[0].Command = corev1.RestartPolicyOnFailure, command
			}
		}
		sandbox := await(apply("box", on(near), recreating, withPVC, running("/absent")), inPhase("Running"), haveCondition("Ready", "False", "StartContainerFailed"))
		setHook(sandbox, "preUpgrade", "echo saved >/data/state", 60)
		setHook(sandbox, "postUpgrade", "cp /data/state /", 60)
		change(sandbox, withPVC, running("sleep", "3600"))
		await(sandbox, beUpgraded(), haveCondition("Upgrading", "True", "Succeeded", "The hooks were left out"))

		change(sandbox, withPVC, running("true"))
		await(sandbox, beUpgrading("UpgradePodFailed", "exited with code 0"))
		change(sandbox, withPVC, running("sh", "-c", "exit 3"), func(d *draft) {
			d.pod.Spec.Containers[0].ReadinessProbe = decode[corev1.Probe](`{exec: {command: ["false"]}}`)
		})
		await(sandbox, beUpgrading("UpgradePodFailed", "last exited with code 3"))
		change(sandbox, withPVC, running("sleep", "3600"))
		await(sandbox, beUpgraded())
		Expect(shell(sandbox, "cat /state")).To(Equal("saved"))
	})

	It("runs the hooks before and after, and goes on from each that fails", Label("kind"), func() {
		sandbox := run("box", on(near), recreating, withPVC, withEdition("1"))
		harness.Success(shell(sandbox, "echo state >/state"))
		setHook(sandbox, "preUpgrade", "echo a-secret; exit 7", 60)
		setHook(sandbox, "postUpgrade", "sleep 60", 1)
		change(sandbox, withPVC, withEdition("2"))
		await(sandbox, beUpgrading("PreUpgradeFailed", "exited with code 7"), haveItsPod(sandbox), HaveField("Status.Message", Not(ContainSubstring("a-secret"))))

		patch(hub, sandbox, `{"spec":{"lifecycle":{"preUpgrade":{"exec":{"command":["no-such-program"]}}}}}`)
		await(sandbox, beUpgrading("PreUpgradeFailed", "executable file not found"), haveItsPod(sandbox))

		setHook(sandbox, "preUpgrade", "cp /state /data/ && echo pre $EDITION >>/data/log", 60)
		await(sandbox, beUpgrading("PostUpgradeFailed", "did not finish within 1s"), Not(haveItsPod(sandbox)))

		setHook(sandbox, "postUpgrade", "cp /data/state / && echo post $EDITION >>/data/log", 60)
		await(sandbox, beUpgraded())
		Expect(shell(sandbox, "cat /state /data/log")).To(Equal("state\npre 1\npost 2"))
	})
})
