package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

const (
	namespace = metav1.NamespaceDefault
	// population is about how many Sandboxes there are at a time.
	population = 150
)

// Each Sandbox's name starts with that of its policy.
var policies = map[string]seedbed.Failover{
	"never":   {},
	"replace": {Mode: seedbed.FailoverReplace, After: metav1.Duration{Duration: 10 * time.Second}},
	"fenced":  {Mode: seedbed.FailoverFenced, After: metav1.Duration{Duration: 20 * time.Second}},
}

func newSandbox(name string, podAnnotations string) *agents.Sandbox {
	sandbox := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	sandbox.Spec.Template = &runtime.RawExtension{Raw: fmt.Appendf(nil,
		`{"metadata":{"annotations":{%s}},"spec":{"restartPolicy":"Never","containers":[{"name":"main","image":"busybox"}]}}`, podAnnotations)}
	return sandbox
}

// prepare makes the policies, and a Sandbox on each spoke that is not the fleet's. It returns their versions.
func prepare(fleet *devfleet.Fleet) map[string]string {
	for name, failover := range policies {
		policy := &seedbed.PlacementPolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: seedbed.PlacementPolicySpec{Failover: failover}}
		Expect(fleet.Hub().Client.Create(ctx, policy)).To(Succeed())
	}
	versions := map[string]string{}
	for _, spoke := range fleet.Spokes() {
		foreign := newSandbox("foreign", "")
		Expect(spoke.Client.Create(ctx, foreign)).To(Succeed())
		versions[spoke.Name+" sandbox foreign"] = foreign.ResourceVersion
	}
	return versions
}

// churn creates, pauses, resumes and deletes at an even pace. It tries again while the hub's API server is down.
func churn(hub *devfleet.Cluster, random *rand.Rand) (created int) {
	persist := func(write func() error) {
		Eventually(func() error { return client.IgnoreNotFound(client.IgnoreAlreadyExists(write())) }, 2*time.Minute, 200*time.Millisecond).Should(Succeed())
	}
	var alive []*agents.Sandbox
	for began := time.Now(); created < *workloads; created++ {
		<-time.After(time.Until(began.Add(*duration * time.Duration(created) / time.Duration(*workloads))))
		policy := []string{"never", "replace", "fenced"}[random.IntN(3)]
		fate := []string{"runs", "runs", "pauses", "ends", "expires"}[random.IntN(5)]
		sandbox := newSandbox(fmt.Sprintf("%s-%s-%d", policy, fate, created), map[string]string{"ends": `"` + devfleet.ExitCodeAnnotation + `":"0"`}[fate])
		sandbox.Annotations = map[string]string{seedbed.PlacementAnnotation: policy}
		if fate == "expires" {
			sandbox.Spec.ShutdownTime = new(metav1.NewTime(time.Now().Add(time.Duration(1+random.IntN(20)) * time.Second)))
		}
		persist(func() error { return hub.Client.Create(ctx, sandbox.DeepCopy()) })

		alive = append(alive, sandbox)
		i, paused := random.IntN(len(alive)), random.IntN(2) == 0
		if strings.Contains(alive[i].Name, "pauses") {
			persist(func() error {
				return hub.Client.Patch(ctx, alive[i], client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"paused":%t}}`, paused)))
			})
		}
		if i = random.IntN(len(alive)); len(alive) > population {
			persist(func() error { return hub.Client.Delete(ctx, alive[i]) })
			alive = slices.Delete(alive, i, i+1)
		}
	}
	return created
}
