package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/podclient"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// spokeTimeout is how long it may take to list a workload's Pods, or to connect to a port. It is short, because a person may be waiting
// to learn that the spoke is down.
const spokeTimeout = 5 * time.Second

// rereadTimeout is how long it may take to read a workload from the hub's API server. After that, the cache's version counts.
const rereadTimeout = 2 * time.Second

// maxOpenCalls limits the open calls from one namespace to one Seed, so that neither a tenant nor a hung spoke can use up the
// calls of others.
const maxOpenCalls = 500

// call is one request to the gateway, together with what has been looked up about its workload.
type call struct {
	w           http.ResponseWriter
	req         *http.Request
	kind        workload.Kind
	key         client.ObjectKey
	subresource string
	// onlyBinding, if set, is the binding for which the caller was authorized. Another workload may have the name by now.
	onlyBinding string

	now      time.Time
	workload workload.Workload
	binding  binding.Binding
	seed     *seedbed.Seed
	// keptAwake means that the Sandbox cannot go to sleep during the call. Until startingUntil, its new Pod's server may not listen yet.
	keptAwake     bool
	startingUntil time.Time
	// findPods sets the remaining fields.
	spoke *podclient.Client
	pods  []corev1.Pod
}

func (g *Gateway) serve(c *call, sub subresource) error {
	ctx, cancel := context.WithCancelCause(c.req.Context())
	defer cancel(nil)
	c.req, c.now = c.req.WithContext(ctx), g.Clock.Now()
	err := g.findWorkload(ctx, c, sub)
	if err != nil {
		return err
	}
	if c.seed, err = g.reachableSeed(ctx, c); err != nil {
		return err
	}
	if err := podaccess.CheckActive(c.workload, c.now); err != nil && sub.needsRunning {
		return c.workloadError(http.StatusBadRequest, err)
	}
	release, ok := g.openCalls.Acquire([2]string{c.binding.Seed, c.key.Namespace}, maxOpenCalls)
	if !ok {
		return c.workloadError(http.StatusTooManyRequests, fmt.Errorf("cannot be reached, because its namespace has reached the limit of %d open calls to Seed %s: close some of them", maxOpenCalls, c.binding.Seed))
	}
	defer release()
	usesWorkload := sub.uses != nil && sub.uses(c.req)
	if usesWorkload {
		if err := g.wake(ctx, c); err != nil {
			return err
		}
	}
	// Cancel the call if the Seed becomes unreachable. Otherwise a stream to a silent spoke would hang until TCP times out.
	defer time.AfterFunc(time.Second, func() {
		wait.UntilWithContext(ctx, func(ctx context.Context) {
			if _, err := g.reachableSeed(ctx, c); err != nil {
				cancel(err)
			} else if usesWorkload {
				g.keepAwakeOnceNeeded(ctx, c)
			}
		}, time.Second)
	}).Stop()
	return sub.serve(g, c)
}

// withPods returns a function that lists the workload's Pods on the spoke, and then serves the call.
func withPods(serve func(*call) error) func(*Gateway, *call) error {
	return func(g *Gateway, c *call) error {
		if err := g.findPods(c); err != nil {
			return err
		}
		return serve(c)
	}
}

// findWorkload asks the API server only if the cache's version cannot serve the call. The caller may have just seen the workload start or
// resume, and this replica's cache may not show that yet.
func (g *Gateway) findWorkload(ctx context.Context, c *call, sub subresource) error {
	err := c.readWorkload(ctx, g.Hub)
	if err == nil && (!sub.needsRunning || podaccess.CheckActive(c.workload, c.now) == nil) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, rereadTimeout)
	defer cancel()
	if liveErr := c.readWorkload(ctx, g.Live); !apierrors.IsInternalError(liveErr) {
		return liveErr
	}
	return err
}

func (c *call) readWorkload(ctx context.Context, reader client.Reader) (err error) {
	found := c.kind.New()
	if err := reader.Get(ctx, c.key, found.Object(), client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		return apierrors.NewNotFound(schema.GroupResource{Group: c.kind.GroupKind().Group, Resource: c.kind.Resource()}, c.key.Name)
	} else if err != nil {
		return apierrors.NewInternalError(err)
	}
	c.workload = found
	if c.binding, err = podaccess.PlacedBinding(c.workload); err == nil && c.onlyBinding != "" && c.onlyBinding != c.binding.ID {
		err = errors.New("has been moved or replaced since the caller looked it up")
	}
	return c.workloadError(http.StatusBadRequest, err)
}

func (g *Gateway) reachableSeed(ctx context.Context, c *call) (*seedbed.Seed, error) {
	seed := &seedbed.Seed{}
	if err := g.Hub.Get(ctx, client.ObjectKey{Name: c.binding.Seed}, seed, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		seed = nil
	} else if err != nil {
		return nil, apierrors.NewInternalError(err)
	}
	if access := seedstatus.AccessTo(c.binding.Seed, seed); access.Unreachable {
		return nil, c.workloadError(http.StatusServiceUnavailable, errors.New("cannot be reached: "+access.StaleCause.Message))
	}
	return seed, nil
}

func (g *Gateway) findPods(c *call) (err error) {
	c.spoke, c.pods, err = g.readPods(c.req.Context(), c)
	return err
}

// readPods returns a client for the workload's spoke, and the workload's Pods. The error is for the caller.
func (g *Gateway) readPods(ctx context.Context, c *call) (spoke *podclient.Client, pods []corev1.Pod, err error) {
	if spoke, err = g.Relay.Spoke(ctx, c.seed); err == nil {
		pods, err = c.listPodsOn(ctx, spoke)
	}
	return spoke, pods, c.spokeError(err)
}

// listPodsOn lists the workload's Pods by the binding's random id. So a call can never reach a Pod merely because its name matches,
// or reach a Pod on a different cluster.
func (c *call) listPodsOn(ctx context.Context, spoke *podclient.Client) ([]corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, spokeTimeout)
	defer cancel()
	options := new(client.ListOptions).ApplyOptions(append(c.kind.PodListOptions(c.key, c.binding.ID), client.Limit(podaccess.MaxPods)))
	list, err := spoke.Core.Pods(c.key.Namespace).List(ctx, *options.AsListOptions())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.Labels[seedbed.BindingIDLabel] != c.binding.ID }), nil
}

func (c *call) choosePod(selection podaccess.Selection) (*corev1.Pod, *corev1.Container, error) {
	if len(c.pods) == 0 {
		return nil, nil, c.workloadError(http.StatusBadRequest, podaccess.NoPodError(c.workload, c.now))
	}
	pod, container, err := podaccess.Choose(c.pods, selection)
	if err == nil && (pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodPending && selection.Container == "") {
		err = errors.New(text.Join("has a Pod that has not started yet", c.workload.Status().Message))
	}
	return pod, container, c.workloadError(http.StatusBadRequest, err)
}

// workloadError returns an API error whose message is the workload's name followed by err. It returns nil if err is nil.
func (c *call) workloadError(code int32, err error) error {
	if err == nil {
		return nil
	}
	subject := "The requested object"
	if c.workload != nil {
		subject = workload.NameOf(c.kind, c.workload)
	}
	return statusError(code, "%s %v", subject, err)
}

// spokeError turns a failed call to the spoke into an error for the caller. Only the message of a bad request is passed on. Other
// messages may reveal the addresses of the spoke and its nodes, or the hub's user name on the spoke.
func (c *call) spokeError(err error) error {
	seed := c.binding.Seed
	switch {
	case err == nil:
		return nil
	case apierrors.IsBadRequest(err), apierrors.IsInvalid(err):
		return c.workloadError(http.StatusBadRequest, fmt.Errorf("is on Seed %s, which says: %w", seed, err))
	}
	log.Log.WithName("gateway").Info("A call to a spoke failed", "seed", seed, "subresource", c.subresource, "error", text.Message(err.Error()))
	cause := "did not answer"
	if apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		cause = `does not allow the hub to make this call: the spoke's admin can run "seedbed join" again`
	} else if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		cause = "could not reach the Pod: the hub's log has the cause"
	}
	return c.workloadError(http.StatusServiceUnavailable, fmt.Errorf("is on Seed %s, which %s", seed, cause))
}
