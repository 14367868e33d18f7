package bench

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"reflect"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	. "github.com/onsi/gomega"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// baseline is a minimal hub, which the benchmarks compare with: one patch to record the placement, one create on the spoke, and one
// status patch back. It has no safety: it places round-robin, ignores changes, and forgets everything when it stops.
type baseline struct {
	hub    side
	spokes []side
	turn   atomic.Uint64
	// written holds a *progress by key, so that a stale cache never causes a second write.
	written sync.Map
}

type side struct {
	client.Client
	name  string
	cache cache.Store
}

type progress struct {
	spoke                     *side
	placed, created, released bool
	mirrored                  agents.SandboxStatus
}

// runBaseline runs the baseline. Like the hub, it reaches the spokes through their fault proxies.
func runBaseline() error {
	fleet, err := devfleet.Attach(artifacts)
	if err != nil {
		return err
	}
	keys, sides := newQueue(), []side{}
	for _, cluster := range fleet.Clusters() {
		cluster.Config.Host = cluster.InternalServer
		c, err := client.NewWithWatch(cluster.Config, client.Options{Scheme: cluster.Client.Scheme()})
		if err != nil {
			return err
		}
		store, err := followSandboxes(ctx, c, baselineNamespace, func(sandbox *agents.Sandbox) { keys.Add(client.ObjectKeyFromObject(sandbox)) })
		if err != nil {
			return err
		}
		sides = append(sides, side{c, cluster.Name, store})
	}
	go serve(ctx, keys, (&baseline{hub: sides[0], spokes: sides[1:]}).sync)
	return tellCPU(os.Stdin, os.Stdout)
}

// tellCPU answers each line of input with the CPU seconds that this process has used, until its parent exits.
func tellCPU(in io.Reader, out io.Writer) error {
	for lines := bufio.NewScanner(in); lines.Scan(); {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			return err
		}
		_, _ = fmt.Fprintln(out, time.Duration(usage.Utime.Nano()+usage.Stime.Nano()).Seconds())
	}
	return io.EOF
}

func (r *baseline) sync(ctx context.Context, key client.ObjectKey) error {
	sandbox := lookup(r.hub.cache, key)
	if sandbox == nil {
		r.written.Delete(key)
		return nil
	}
	entry, _ := r.written.LoadOrStore(key, &progress{})
	p := entry.(*progress)
	if p.spoke == nil {
		p.spoke = &r.spokes[r.turn.Add(1)%uint64(len(r.spokes))]
	}
	if sandbox.DeletionTimestamp != nil {
		return r.release(ctx, key, p)
	}
	if !p.placed {
		if err := r.hub.Patch(ctx, named(key), mergePatch(`{"metadata":{"labels":{"example.com/spoke":%q},"finalizers":["example.com/baseline"]}}`, p.spoke.name)); err != nil {
			return err
		}
		p.placed = true
	}
	if !p.created {
		sent := named(key)
		sent.Spec = *sandbox.Spec.DeepCopy()
		if err := client.IgnoreAlreadyExists(p.spoke.Create(ctx, sent)); err != nil {
			return err
		}
		p.created = true
	}
	return r.mirror(ctx, key, p)
}

func (r *baseline) mirror(ctx context.Context, key client.ObjectKey, p *progress) error {
	remote := lookup(p.spoke.cache, key)
	if remote == nil || reflect.DeepEqual(remote.Status, p.mirrored) {
		return nil
	}
	status, err := json.Marshal(remote.Status)
	if err == nil {
		err = r.hub.Status().Patch(ctx, named(key), mergePatch(`{"status":%s}`, status))
	}
	if err == nil {
		p.mirrored = remote.Status
	}
	return err
}

func (r *baseline) release(ctx context.Context, key client.ObjectKey, p *progress) error {
	if p.released {
		return nil
	}
	err := client.IgnoreNotFound(p.spoke.Delete(ctx, named(key)))
	if err == nil {
		err = r.hub.Patch(ctx, named(key), mergePatch(`{"metadata":{"finalizers":null}}`))
	}
	p.released = err == nil
	return err
}

// withBaseline runs the baseline in place of the hub. Seedbed's admission policy is off meanwhile, so only the hub pays for it.
func (r *rig) withBaseline(measure func(ownCPU func() float64)) {
	Expect(r.hub.Kill(ctx)).To(Succeed())
	guard := &admissionregistrationv1.ValidatingAdmissionPolicyBinding{}
	Expect(r.hub.Client.Get(ctx, client.ObjectKey{Name: "seedbed-binding"}, guard)).To(Succeed())
	Expect(r.hub.Client.Delete(ctx, guard)).To(Succeed())
	for _, cluster := range r.Clusters() {
		Expect(client.IgnoreAlreadyExists(cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: baselineNamespace}}))).To(Succeed())
	}
	running, stop := context.WithCancel(ctx)
	defer stop()
	process := exec.CommandContext(running, os.Args[0])
	process.Env, process.Stderr = append(os.Environ(), baselineVariable+"=1"), os.Stderr
	questions, err := process.StdinPipe()
	Expect(err).NotTo(HaveOccurred())
	answers, err := process.StdoutPipe()
	Expect(err).NotTo(HaveOccurred())
	Expect(process.Start()).To(Succeed())

	defer func(usual *driver) { r.driver = usual }(r.driver)
	r.driver = newDriver(running, r.hub.Client, baselineNamespace)
	r.remove(r.burst(4 * len(r.Spokes())))
	measure(func() (seconds float64) {
		Expect(fmt.Fprintln(questions)).Error().NotTo(HaveOccurred())
		Expect(fmt.Fscanln(answers, &seconds)).Error().NotTo(HaveOccurred())
		return seconds
	})

	stop()
	Expect(process.Wait()).To(MatchError("signal: killed"))
	guard.ResourceVersion, guard.UID = "", ""
	Expect(r.hub.Client.Create(ctx, guard)).To(Succeed())
}
