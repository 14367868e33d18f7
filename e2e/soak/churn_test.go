package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

const (
	namespace = metav1.NamespaceDefault
	// population is about how many Sandboxes there are at a time.
	population = 150
	// poolName is also the prefix of each member's name and each claim's name.
	poolName, poolSize = "warm", 6
	appName, appPVC    = "shop", "pvc-db-0"
	volumeName         = "data"
)

// Each Sandbox's name consists of its policy, its behaviour and its number.
var (
	policies = map[string]seedbed.Failover{
		"never":   {},
		"replace": {Mode: seedbed.FailoverReplace, After: metav1.Duration{Duration: 10 * time.Second}},
		"fenced":  {Mode: seedbed.FailoverFenced, After: metav1.Duration{Duration: 20 * time.Second}},
	}
	// A Sandbox that is offline has a network rule. One that sleeps has an idle timeout, and is woken from time to time.
	plainBehaviours = []string{"runs", "runs-offline", "pauses", "ends", "expires", "sleeps-offline"}
	// These behaviours have a PVC. A Sandbox that stores is never resumed, one that resumes is paused and resumed, and one that renews has
	// its deadline extended.
	pvcBehaviours = []string{"stores", "resumes", "renews", "sleeps-with-data"}
)

func behaves(name string, behaviours ...string) bool {
	return slices.ContainsFunc(behaviours, func(behaviour string) bool { return strings.Contains(name, "-"+behaviour+"-") })
}

func ofPool(name string) bool { return strings.HasPrefix(name, poolName) }

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func newSandbox(name string) *agents.Sandbox {
	sandbox, podAnnotations := &agents.Sandbox{ObjectMeta: named(name)}, ""
	if behaves(name, "ends") {
		podAnnotations = `"` + devfleet.ExitCodeAnnotation + `":"0"`
	}
	sandbox.Spec.Template = &runtime.RawExtension{Raw: fmt.Appendf(nil,
		`{"metadata":{"annotations":{%s}},"spec":{"restartPolicy":"Never","containers":[{"name":"main","image":"busybox"}]}}`, podAnnotations)}
	if behaves(name, "offline") {
		metav1.SetMetaDataAnnotation(&sandbox.ObjectMeta, seedbed.EgressAnnotation, "none")
	}
	if behaves(name, "sleeps") {
		metav1.SetMetaDataAnnotation(&sandbox.ObjectMeta, seedbed.IdleTimeoutAnnotation, "2s")
	}
	if behaves(name, pvcBehaviours...) {
		sandbox.Spec.VolumeClaimTemplates = []runtime.RawExtension{{Raw: []byte(`{"metadata":{"name":"` + volumeName + `"},"spec":{"resources":{"requests":{"storage":"1Mi"}}}}`)}}
	}
	return sandbox
}

func thePool() *agents.SandboxSet {
	return &agents.SandboxSet{ObjectMeta: named(poolName), Spec: agents.SandboxSetSpec{
		Replicas: poolSize, SandboxTemplateSpec: agents.SandboxTemplateSpec{Blueprint: newSandbox(poolName).Spec.Blueprint},
	}}
}

func theApp() *erda.Erda {
	app := &erda.Erda{ObjectMeta: named(appName)}
	Expect(yaml.UnmarshalStrict([]byte(
		`applications: [{name: shop, components: [{name: db, imageInfo: {image: busybox}, storage: {volumes: [{size: 1Mi, targetPath: /data}]}}]}]`), &app.Spec)).To(Succeed())
	return app
}

// prepare creates the policies, the pool, an application and some long-lived Sandboxes. It also creates a Sandbox on each
// spoke that is not the fleet's, and returns the versions of those.
func prepare(w *world) map[string]string {
	objects := []client.Object{thePool(), theApp(), changedAfterSnapshot(w)}
	for name, failover := range policies {
		objects = append(objects, &seedbed.PlacementPolicy{ObjectMeta: named(name), Spec: seedbed.PlacementPolicySpec{Failover: failover}})
	}
	// Churn may leave no running Sandbox of a mode on the spoke that is cut first. These are spread over all spokes, and never deleted.
	for _, policy := range []string{"never", "replace", "fenced"} {
		for i := range 3 * len(w.Spokes()) {
			sandbox := newSandbox(fmt.Sprintf("%s-runs-always-%d", policy, i))
			sandbox.Annotations = map[string]string{seedbed.PlacementAnnotation: policy}
			objects = append(objects, sandbox)
		}
	}
	for _, obj := range objects {
		Expect(w.hub().Client.Create(ctx, obj)).To(Succeed())
	}
	versions := map[string]string{}
	for _, spoke := range w.Spokes() {
		foreign := newSandbox("foreign")
		Expect(spoke.Client.Create(ctx, foreign)).To(Succeed())
		versions[spoke.Name+" sandbox foreign"] = foreign.ResourceVersion
	}
	return versions
}

// churn creates, claims, pauses, resumes, wakes, renews and deletes Sandboxes at a steady rate, until the faults end.
func churn(faultPhase context.Context, w *world, random *rand.Rand) (created int) {
	in := func(least, more int) *metav1.Time {
		return new(metav1.NewTime(time.Now().Add(time.Duration(least+random.IntN(more)) * time.Second)))
	}
	behaviours, pace := slices.Concat(plainBehaviours, pvcBehaviours), time.NewTicker(*duration/time.Duration(*workloads))
	defer pace.Stop()
	var alive, toRenew []*agents.Sandbox
	for ; faultPhase.Err() == nil; created++ {
		<-pace.C
		policy := []string{"never", "replace", "fenced"}[random.IntN(3)]
		sandbox := newSandbox(fmt.Sprintf("%s-%s-%d", policy, behaviours[random.IntN(len(behaviours))], created))
		metav1.SetMetaDataAnnotation(&sandbox.ObjectMeta, seedbed.PlacementAnnotation, policy)
		switch {
		case behaves(sandbox.Name, "expires"):
			sandbox.Spec.ShutdownTime = in(1, 20)
		case behaves(sandbox.Name, "renews"):
			sandbox.Spec.ShutdownTime, toRenew = in(5, 15), append(toRenew, sandbox)
		}
		w.persist(func(hub client.Client) error { return hub.Create(ctx, sandbox.DeepCopy()) })
		alive = append(alive, sandbox)

		if len(toRenew) > 2 {
			w.patch(toRenew[0], `{"spec":{"shutdownTime":%q}}`, time.Now().Add(24*time.Hour).UTC().Format(time.RFC3339))
			toRenew = toRenew[1:]
		}
		if created%5 == 0 {
			claim := &agents.SandboxClaim{ObjectMeta: named(fmt.Sprint(poolName, "-claim-", created)), Spec: agents.SandboxClaimSpec{
				TemplateName: poolName, ShutdownTime: in(15, 10), TTLAfterCompleted: &metav1.Duration{Duration: 20 * time.Second},
			}}
			w.persist(func(hub client.Client) error { return hub.Create(ctx, claim.DeepCopy()) })
		}
		if i, paused := random.IntN(len(alive)), random.IntN(2) == 0; behaves(alive[i].Name, "pauses", "resumes") {
			w.patch(alive[i], `{"spec":{"paused":%t}}`, paused)
		} else if behaves(alive[i].Name, "sleeps") {
			w.wake(alive[i])
		}
		if i := random.IntN(len(alive)); len(alive) > population {
			w.remove(alive[i])
			alive = slices.Delete(alive, i, i+1)
		}
	}
	return created
}

// cleanUpAfterRestore does what the manual asks users to do after a restore or a rollback. It is safe to repeat.
func cleanUpAfterRestore(w *world) error {
	w.cleaningUp.Store(true)
	w.patch(seedOf(w.drainable()), `{"spec":{"unschedulable":null,"drain":null}}`)
	// Orphans that remain are detected later, as Pods without a workload.
	_, _ = w.cli("orphans", "--all", "--adopt")
	sandboxes := &agents.SandboxList{}
	if err := w.hub().Client.List(ctx, sandboxes); err != nil {
		return err
	}
	for i := range sandboxes.Items {
		switch sandbox := &sandboxes.Items[i]; {
		case sandbox.DeletionTimestamp != nil:
		case w.wasDeleted(sandbox.Name), reasonOf(sandbox, "Ready") == seedbed.ReasonCopyLost, ofPool(sandbox.Name) && sandbox.Labels[agents.ClaimedLabel] != "false":
			w.remove(sandbox)
		case reasonOf(sandbox, seedbed.WorkloadAdmitted) == seedbed.ReasonChangedSinceBackup:
			w.patch(sandbox, `{"metadata":{"annotations":{%q:""}}}`, seedbed.OverwriteCopyAnnotation)
		}
	}
	return w.hub().Client.DeleteAllOf(ctx, &agents.SandboxClaim{}, client.InNamespace(namespace))
}
