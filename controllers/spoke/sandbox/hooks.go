package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"reflect"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	utilexec "k8s.io/client-go/util/exec"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/seedbed-dev/seedbed/internal/podclient"
	"github.com/seedbed-dev/seedbed/internal/reconciler"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/spoke/lifecycle"
)

// hookRetries repeats a hook that the kubelet did not start, or whose connection broke.
var hookRetries = wait.Backoff{Steps: 3, Duration: 500 * time.Millisecond, Factor: 4}

// hookRunner runs the hooks of upgrades in the background, so that a slow hook holds no worker. It keeps results only in memory.
// So a hook runs again if the seedlet restarts before the Sandbox's status has the result.
//
// The seedlet may exec in a namespace through the RoleBinding that controllers/spoke/namespace creates there.
type hookRunner struct {
	config *rest.Config
	// launch runs a function in a goroutine, and then enqueues the Sandbox.
	launch func(key client.ObjectKey, timeout time.Duration, run func(context.Context)) context.CancelFunc

	mu   sync.Mutex
	runs map[client.ObjectKey]*hookRun
}

type hookRun struct {
	hook   lifecycle.Hook
	cancel context.CancelFunc
	result *lifecycle.HookResult
}

// start is called before the first reconcile. The hooks end with ctx.
func (h *hookRunner) start(ctx context.Context, queue reconciler.Queue) {
	h.runs = map[client.ObjectKey]*hookRun{}
	h.launch = func(key client.ObjectKey, timeout time.Duration, run func(context.Context)) context.CancelFunc {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		go func() {
			run(ctx)
			queue.Add(reconcile.Request{NamespacedName: key})
		}()
		return cancel
	}
}

// result returns the result of a Sandbox's hook, or nil while it runs. It starts the hook if that has not happened yet.
func (h *hookRunner) result(key client.ObjectKey, hook lifecycle.Hook) *lifecycle.HookResult {
	h.mu.Lock()
	defer h.mu.Unlock()
	if run := h.runs[key]; run != nil && reflect.DeepEqual(run.hook, hook) {
		return run.result
	} else if run != nil {
		run.cancel()
	}
	run := &hookRun{hook: hook}
	run.cancel = h.launch(key, hook.Timeout, func(ctx context.Context) {
		failure := h.run(ctx, podKey(key), hook)
		h.mu.Lock()
		defer h.mu.Unlock()
		if !errors.Is(ctx.Err(), context.Canceled) { // A seedlet that shuts down must not report that as the hook's failure.
			run.result = &lifecycle.HookResult{Failure: failure}
		}
	})
	h.runs[key] = run
	return nil
}

// forget stops waiting for a Sandbox's hook, if it has one.
func (h *hookRunner) forget(key client.ObjectKey) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if run := h.runs[key]; run != nil {
		run.cancel()
		delete(h.runs, key)
	}
}

// run runs a hook, and returns a lifecycle.HookResult's Failure. That never quotes the command or its output, which may hold secrets.
func (h *hookRunner) run(ctx context.Context, pod client.ObjectKey, hook lifecycle.Hook) string {
	var exit utilexec.ExitError
	err := retry.OnError(hookRetries, func(err error) bool { return ctx.Err() == nil && !errors.As(err, &exit) }, func() error {
		return podclient.Exec(ctx, h.config, pod, hook.Container, hook.Command, io.Discard)
	})
	switch {
	case ctx.Err() != nil:
		return fmt.Sprintf("did not finish within %s", hook.Timeout)
	case err == nil:
		return ""
	case exit != nil:
		return fmt.Sprintf("exited with code %d", exit.ExitStatus())
	}
	return text.Join("could not be run in container "+hook.Container, text.ExecFailure(err.Error()))
}
