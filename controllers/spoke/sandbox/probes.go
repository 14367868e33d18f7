package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	utilexec "k8s.io/client-go/util/exec"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
)

const (
	// probesPerNamespace limits the probes that run at once in one namespace, so that no tenant can flood the spoke's API server.
	probesPerNamespace = 8
	// execAllowance is added to a probe's timeout, for the way through the API server and the kubelet.
	execAllowance = 2 * time.Second
	// maxProbeOutput is how much of a probe's output is kept.
	maxProbeOutput = 512
)

// The defaults are those of a container's probe.
const defaultPeriodSeconds, defaultTimeoutSeconds, defaultSuccessThreshold, defaultFailureThreshold = 10, 1, 1, 3

// probeRunner runs the commands of spec.probes in the background, and keeps their results in memory.
type probeRunner struct {
	// exec runs a command, and writes its standard output to the writer.
	exec    func(ctx context.Context, pod client.ObjectKey, container string, command []string, stdout io.Writer) error
	enqueue func(client.ObjectKey)
	// launch calls a function in a goroutine. Its context ends with the seedlet, or when cancel is called.
	launch func(func(context.Context)) (cancel context.CancelFunc)

	mu   sync.Mutex
	runs map[client.ObjectKey]*probeRun
	// slots maps a namespace to its *semaphore.Weighted.
	slots sync.Map
}

// probeRun is the probes of one Pod, from its start or its resume.
type probeRun struct {
	pod     types.UID
	probes  []agents.Probe
	cancel  context.CancelFunc
	results map[string]lifecycle.ProbeResult
}

// start is called before the first reconcile. The probes end with ctx.
func (p *probeRunner) start(ctx context.Context, enqueue func(client.ObjectKey)) {
	p.runs, p.enqueue = map[client.ObjectKey]*probeRun{}, enqueue
	p.launch = func(run func(context.Context)) context.CancelFunc {
		ctx, cancel := context.WithCancel(ctx)
		go run(ctx)
		return cancel
	}
}

// results returns the results that a Sandbox's probes have so far. It starts the probes if that has not happened yet.
func (p *probeRunner) results(key client.ObjectKey, pod types.UID, probes []agents.Probe) map[string]lifecycle.ProbeResult {
	p.mu.Lock()
	defer p.mu.Unlock()
	if run := p.runs[key]; run != nil && run.pod == pod && equality.Semantic.DeepEqual(run.probes, probes) {
		return maps.Clone(run.results)
	} else if run != nil {
		run.cancel()
	}
	run := &probeRun{pod: pod, probes: probes, results: map[string]lifecycle.ProbeResult{}}
	run.cancel = p.launch(func(ctx context.Context) {
		for _, probe := range probes {
			go p.repeat(ctx, key, probe, run)
		}
	})
	p.runs[key] = run
	return nil
}

// forget stops a Sandbox's probes, if it has any.
func (p *probeRunner) forget(key client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if run := p.runs[key]; run != nil {
		run.cancel()
		delete(p.runs, key)
	}
}

// repeat runs one probe until ctx ends, and enqueues the Sandbox when the result changes.
func (p *probeRunner) repeat(ctx context.Context, key client.ObjectKey, probe agents.Probe, run *probeRun) {
	select {
	case <-ctx.Done():
	case <-time.After(seconds(probe.InitialDelaySeconds)):
	}
	var (
		last   lifecycle.ProbeResult
		inARow int32
	)
	wait.JitterUntilWithContext(ctx, func(ctx context.Context) {
		result := p.runOnce(ctx, key, probe)
		if inARow++; result.Succeeded != last.Succeeded {
			inARow = 1
		}
		threshold := cmp.Or(probe.FailureThreshold, defaultFailureThreshold)
		if last = result; result.Succeeded {
			threshold = cmp.Or(probe.SuccessThreshold, defaultSuccessThreshold)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		if ctx.Err() == nil && run.record(probe.Name, result, inARow >= threshold) {
			p.enqueue(key)
		}
	}, seconds(cmp.Or(probe.PeriodSeconds, defaultPeriodSeconds)), 0.1, true)
}

// record stores the result of one run of a probe, and reports whether that is a change. A probe changes between success and failure only once
// it has reached its threshold.
func (r *probeRun) record(probe string, latest lifecycle.ProbeResult, reachedThreshold bool) (changed bool) {
	known, has := r.results[probe]
	switch {
	case reachedThreshold, has && known.Succeeded == latest.Succeeded:
	case known.Succeeded:
		latest = lifecycle.ProbeResult{Succeeded: true, Message: known.Message, Failing: true}
	default:
		return false
	}
	r.results[probe] = latest
	return !has || known != latest
}

func (p *probeRunner) runOnce(ctx context.Context, key client.ObjectKey, probe agents.Probe) lifecycle.ProbeResult {
	value, _ := p.slots.LoadOrStore(key.Namespace, semaphore.NewWeighted(probesPerNamespace))
	slots := value.(*semaphore.Weighted)
	if slots.Acquire(ctx, 1) != nil {
		return lifecycle.ProbeResult{}
	}
	defer slots.Release(1)
	timeout, output := seconds(cmp.Or(probe.TimeoutSeconds, defaultTimeoutSeconds)), &probeOutput{}
	ctx, cancel := context.WithTimeout(ctx, timeout+execAllowance)
	defer cancel()
	err := p.exec(ctx, podKey(key), probe.ContainerName, probe.Exec.Command, output)
	switch exit, exited := errors.AsType[utilexec.ExitError](err); {
	case err == nil:
		return lifecycle.ProbeResult{Succeeded: true, Message: output.String()}
	case exited:
		return lifecycle.ProbeResult{Message: text.Join(fmt.Sprint("The command exited with code ", exit.ExitStatus()), output.String())}
	case ctx.Err() != nil:
		return lifecycle.ProbeResult{Message: fmt.Sprint("The command did not finish within ", timeout)}
	}
	return lifecycle.ProbeResult{Message: text.Join("The command could not be run", text.ExecFailure(err.Error()))}
}

// probeOutput keeps the start of a command's output. The stream may still be written to after a timeout.
type probeOutput struct {
	mu   sync.Mutex
	kept []byte
}

func (o *probeOutput) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.kept = append(o.kept, data[:min(len(data), maxProbeOutput-len(o.kept))]...)
	return len(data), nil
}

// String returns valid UTF-8, because an API server would otherwise store another message than the seedlet has written.
func (o *probeOutput) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(o.kept), ""))
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }
