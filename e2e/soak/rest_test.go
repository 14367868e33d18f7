package soak

import (
	"errors"
	"slices"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// unsettled names the objects that do not match their spec, on the hub or on a spoke.
func (w *world) unsettled() (names []string, err error) {
	hub, sandboxes, stones, pool, app := w.hub().Client, &agents.SandboxList{}, &seedbed.TombstoneList{}, &agents.SandboxSet{}, &erda.Erda{}
	err = errors.Join(hub.List(ctx, sandboxes), hub.List(ctx, stones),
		hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: poolName}, pool), hub.Get(ctx, client.ObjectKey{Namespace: namespace, Name: appName}, app))
	for _, stone := range stones.Items {
		names = append(names, "Tombstone of "+stone.Spec.Name)
	}
	if pool.Status.AvailableReplicas != poolSize {
		names = append(names, "the pool")
	}
	if !meta.IsStatusConditionTrue(app.Status.Conditions, "Ready") {
		names = append(names, "the application: "+app.Status.Message)
	}
	wanted := sets.New[string]()
	for _, sandbox := range sandboxes.Items {
		condition, paused := "Ready", sandbox.Spec.Paused || behaves(sandbox.Name, "sleeps")
		if behaves(sandbox.Name, "ends") {
			condition = "Finished"
		} else if paused {
			condition = agents.ConditionPaused
		}
		if !meta.IsStatusConditionTrue(sandbox.Status.Conditions, condition) || sandbox.Status.ObservedGeneration != sandbox.Generation ||
			behaves(sandbox.Name, "expires") || sandbox.DeletionTimestamp != nil || metav1.HasAnnotation(sandbox.ObjectMeta, seedbed.WakeAnnotation) {
			names = append(names, sandbox.Name+": "+sandbox.Status.Message)
		}
		if !paused {
			wanted.Insert(sandbox.Labels[seedbed.SeedLabel] + " " + sandbox.Name + " " + string(sandbox.Status.PodInfo.PodUID))
		}
	}
	found := sets.New[string]()
	for _, spoke := range w.Spokes() {
		pods := &corev1.PodList{}
		err = errors.Join(err, spoke.Client.List(ctx, pods, client.HasLabels{agents.CreatedByLabel}))
		for _, pod := range pods.Items {
			found.Insert(spoke.Name + " " + pod.Name + " " + string(pod.UID))
		}
	}
	return append(names, sets.List(wanted.SymmetricDifference(found))...), err
}

// expectSleepersToWake wakes every Sandbox that sleeps, and waits until each has run and gone to sleep again.
func (w *world) expectSleepersToWake() {
	sandboxes := &agents.SandboxList{}
	Expect(w.hub().Client.List(ctx, sandboxes)).To(Succeed())
	sleepers := slices.DeleteFunc(sandboxes.Items, func(sandbox agents.Sandbox) bool { return sandbox.Status.PausedBy != agents.PausedByIdleTimeout })
	Expect(sleepers).NotTo(BeEmpty())
	for i := range sleepers {
		w.wake(&sleepers[i])
	}
	for i := range sleepers {
		Eventually(func() (*agents.Sandbox, error) {
			latest := &agents.Sandbox{}
			return latest, w.hub().Client.Get(ctx, client.ObjectKeyFromObject(&sleepers[i]), latest)
		}, time.Minute, 200*time.Millisecond).Should(HaveField("Status.Sleep.Count", BeNumerically(">", sleepers[i].Status.Sleep.Count)), sleepers[i].Name)
	}
}

// versions returns the resource version of every Sandbox, Pod and PVC in every cluster, outside Seedbed's own namespace.
func (w *world) versions() map[string]string {
	versions := map[string]string{}
	for _, cluster := range append(w.Spokes(), w.hub()) {
		for kind, list := range map[string]client.ObjectList{"sandbox": &agents.SandboxList{}, "pod": &corev1.PodList{}, "claim": &corev1.PersistentVolumeClaimList{}} {
			Expect(cluster.Client.List(ctx, list, client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("metadata.namespace", seedbed.SystemNamespace)})).To(Succeed())
			Expect(meta.EachListItem(list, func(item runtime.Object) error {
				obj := item.(client.Object)
				versions[cluster.Name+" "+kind+" "+obj.GetName()] = obj.GetResourceVersion()
				return nil
			})).To(Succeed())
		}
	}
	return versions
}
