package bench

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// BenchmarkWake measures a request that wakes a Sandbox, on kind, beside a resume through the hub. The fleet first runs the last release.
func BenchmarkWake(b *testing.B) {
	prepareKind(b)
	released := filepath.Join(harness.MakeReleased(ctx, "build", "image", "IMAGE="+releasedImage), "bin", "seedbed")
	_, r := startKind(b, devfleet.Options{Bare: true, LoadImages: []string{releasedImage}})
	r.on(r.hub, released, "install", "--image", releasedImage)
	for _, way := range connections {
		harness.JoinWithRelease(ctx, released, r.hub, r.spokes[way], way, "--image", releasedImage, "--adopt-namespace", "default")
	}
	const base, figure = "resume, last release", "ms"
	old := r.startServer("old", "direct", true, nil)
	for range *rounds {
		r.compare(base, base, figure, median(func() float64 { return r.timeResume(old) }))
	}

	r.on(r.hub, "seedbed", "install", "--image", "seedbed")
	for _, way := range connections {
		r.on(r.hub, "seedbed", "join", way, "--image", "seedbed", "--spoke-kubeconfig", r.spokes[way].Kubeconfig, fmt.Sprint("--tunnel=", way == "tunnel"))
		r.awaitRoute(way, "ThroughAPIServer")
	}
	idling := map[string]string{seedbed.IdleTimeoutAnnotation: "2s"}
	owned, podless := r.startServer("owned", "direct", true, nil), r.startServer("podless", "direct", false, idling)
	frozen := map[string]*agents.Sandbox{"direct": r.startServer("direct", "direct", true, idling), "tunnel": r.startServer("tunnel", "tunnel", true, idling)}
	for range *rounds {
		r.compare("resume", base, figure, median(func() float64 { return r.timeResume(owned) }))
		for _, way := range connections {
			r.compare("wake of a frozen Sandbox, "+way, base, figure, median(func() float64 { return r.timeWake(frozen[way]) }))
		}
		r.record("wake with a new Pod: ms", median(func() float64 { return r.timeWake(podless) }))
	}
	r.awaitSandbox(podless, isPaused)
	r.recordBusy(owned, frozen["direct"])
}

// median returns that of one round's samples.
func median(sample func() float64) float64 {
	values := make([]float64, samples)
	for i := range values {
		values[i] = sample()
	}
	return percentile(values, 50)
}

// startServer returns a Sandbox that serves its host name as /host on port 8080, once that is ready.
func (r *portsRig) startServer(name, seed string, freezes bool, annotations map[string]string) *agents.Sandbox {
	sandbox := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name, Annotations: map[string]string{seedbed.SeedSelectorAnnotation: seedbed.SeedLabel + "=" + seed}}}
	Expect(yaml.Unmarshal([]byte(`{template: {spec: {containers: [{name: main, image: "busybox:1.37",
		command: [sh, -c, "hostname > host; trap exit TERM; httpd -p 8080; sleep inf & wait"]}]}}}`), &sandbox.Spec)).To(Succeed())
	if maps.Copy(sandbox.Annotations, annotations); freezes {
		sandbox.Spec.PersistentContents = []string{"memory"}
	}
	Expect(r.hub.Client.Create(ctx, sandbox)).To(Succeed())
	r.awaitSandbox(sandbox, isReady)
	return sandbox
}

func isReady(sandbox *agents.Sandbox) bool {
	return meta.IsStatusConditionTrue(sandbox.Status.Conditions, agents.ConditionReady)
}

func isPaused(sandbox *agents.Sandbox) bool {
	return sandbox.Status.Phase == agents.SandboxPaused && meta.IsStatusConditionTrue(sandbox.Status.Conditions, agents.ConditionPaused)
}

// awaitSandbox watches a Sandbox on the hub, so that no polling interval is part of a time.
func (r *portsRig) awaitSandbox(sandbox *agents.Sandbox, done func(*agents.Sandbox) bool) {
	limited, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	events, err := r.hub.Client.Watch(limited, &agents.SandboxList{}, client.InNamespace(sandbox.Namespace), client.MatchingFields{"metadata.name": sandbox.Name})
	Expect(err).NotTo(HaveOccurred())
	_, err = watchtools.UntilWithoutRetry(limited, events, func(event watch.Event) (bool, error) {
		latest, ok := event.Object.(*agents.Sandbox)
		return ok && done(latest), nil
	})
	Expect(err).NotTo(HaveOccurred(), sandbox.Name)
}

func (r *portsRig) visit(sandbox *agents.Sandbox) {
	Expect(fetch(r.api, r.proxyURL(sandbox.Name)+"/host")).To(Succeed())
}

// timeResume returns the time from the patch that resumes a frozen Sandbox until the hub shows it ready.
func (r *portsRig) timeResume(sandbox *agents.Sandbox) float64 {
	Expect(r.hub.Client.Patch(ctx, sandbox, mergePatch(`{"spec":{"paused":true}}`))).To(Succeed())
	r.awaitSandbox(sandbox, isPaused)
	return timed(func() {
		Expect(r.hub.Client.Patch(ctx, sandbox, mergePatch(`{"spec":{"paused":false}}`))).To(Succeed())
		r.awaitSandbox(sandbox, isReady)
	})
}

func (r *portsRig) timeWake(sandbox *agents.Sandbox) float64 {
	r.awaitSandbox(sandbox, isPaused)
	took := timed(func() { r.visit(sandbox) })
	r.awaitSandbox(sandbox, isReady)
	return took
}

// recordBusy compares the requests to a Sandbox that can sleep with those to one that cannot, and counts the writes that they cause.
func (r *portsRig) recordBusy(plain, idling *agents.Sandbox) {
	send := func(sandbox *agents.Sandbox) float64 {
		return percentile(repeat(1, r.api, r.proxyURL(sandbox.Name)+"/host"), 50)
	}
	for range *rounds {
		r.compare("no idle timeout", "no idle timeout", "ms for a request", send(plain))
		r.compare("idle timeout", "no idle timeout", "ms for a request", send(idling))
	}
	writes := func() float64 { return countWrites(r.hub, isWorkload) + countWrites(r.spokes["direct"], isWorkload) }
	before := writes()
	for range 3 {
		send(idling)
	}
	r.record("writes to the hub and the spoke in 9 s of requests", writes()-before)
}
