package gateway

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	psa "k8s.io/pod-security-admission/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/connection"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
)

const (
	// listPodsTimeout is short, because a person may be waiting to learn that the spoke is down.
	listPodsTimeout = 5 * time.Second
	maxPods         = 500
)

// call is one request to the gateway, together with what has been looked up about its workload.
type call struct {
	w           http.ResponseWriter
	req         *http.Request
	kind        workload.Kind
	subresource string

	now           time.Time
	workload      workload.Workload
	binding       binding.Binding
	securityLevel psa.LevelVersion
	spoke         *connection.RequestClient
	pods          []corev1.Pod
}

func (g *Gateway) serve(c *call, sub subresource) error {
	ctx, cancel := context.WithCancel(c.req.Context())
	defer cancel()
	c.req, c.now = c.req.WithContext(ctx), g.Clock.Now()
	if err := g.findWorkload(ctx, c); err != nil {
		return err
	}
	if err := g.findSpoke(ctx, c); err != nil {
		return err
	}
	if err := podaccess.CheckActive(c.workload, c.now); err != nil && sub.needsRunning {
		return c.workloadError(http.StatusBadRequest, err)
	}
	release, ok := g.limiter.acquire(c.binding.Seed, c.workload.Object().GetNamespace())
	if !ok {
		return c.workloadError(http.StatusTooManyRequests, fmt.Errorf("cannot be reached, because its namespace has reached the limit of %d open calls to Seed %s: close some of them", maxOpenCalls, c.binding.Seed))
	}
	defer release()
	var err error
	if c.pods, err = c.readPods(ctx); err != nil {
		return c.spokeError(err)
	}
	// Cancel the call if the Seed becomes unreachable. Otherwise a stream to a silent spoke would hang until TCP times out.
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if _, err := g.reachableSeed(ctx, c); err != nil {
			cancel()
		}
	}, time.Second)
	return sub.serve(c)
}

func (g *Gateway) findWorkload(ctx context.Context, c *call) (err error) {
	key, namespace := client.ObjectKey{Namespace: c.req.PathValue("namespace"), Name: c.req.PathValue("name")}, &corev1.Namespace{}
	c.workload = c.kind.New()
	if err := g.Hub.Get(ctx, key, c.workload.Object()); apierrors.IsNotFound(err) {
		return apierrors.NewNotFound(schema.GroupResource{Group: c.kind.GroupKind().Group, Resource: c.kind.Resource()}, key.Name)
	} else if err != nil {
		return err
	}
	if c.binding, err = podaccess.PlacedBinding(c.workload); err != nil {
		return c.workloadError(http.StatusBadRequest, err)
	}
	err = g.Hub.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace)
	c.securityLevel = tenancy.LevelOf(namespace, psa.LevelBaseline)
	return err
}

func (g *Gateway) reachableSeed(ctx context.Context, c *call) (*seedbed.Seed, error) {
	seed := &seedbed.Seed{}
	if err := g.Hub.Get(ctx, client.ObjectKey{Name: c.binding.Seed}, seed, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		seed = nil
	} else if err != nil {
		return nil, err
	}
	if access := seedstatus.AccessTo(c.binding.Seed, seed); access.Unreachable {
		return nil, c.workloadError(http.StatusServiceUnavailable, errors.New("cannot be reached: "+access.StaleCause.Message))
	}
	return seed, nil
}

func (g *Gateway) findSpoke(ctx context.Context, c *call) error {
	seed, err := g.reachableSeed(ctx, c)
	if err != nil {
		return err
	}
	ref, secret := seed.Spec.Connection.KubeconfigSecretRef, &corev1.Secret{}
	if ref == nil {
		return c.workloadError(http.StatusNotImplemented, fmt.Errorf("is on Seed %s, to which the hub has no direct connection: to use exec, logs or port-forward, create the workload with the seed selector %s=direct", seed.Name, seedbed.TransportLabel))
	}
	if err = g.Hub.Get(ctx, client.ObjectKey{Namespace: g.Namespace, Name: ref.Name}, secret); err == nil {
		c.spoke, err = connection.NewRequestClient(secret.Data[ref.Key])
	}
	return c.spokeError(err)
}

// readPods lists the workload's Pods by the binding's random id. So a call can never reach a Pod merely because its name matches,
// or reach a Pod on a different cluster.
func (c *call) readPods(ctx context.Context) ([]corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, listPodsTimeout)
	defer cancel()
	key := client.ObjectKeyFromObject(c.workload.Object())
	options := new(client.ListOptions).ApplyOptions(append(c.kind.PodListOptions(key, c.binding.ID), client.Limit(maxPods)))
	list, err := c.spoke.Core.Pods(key.Namespace).List(ctx, *options.AsListOptions())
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

// maxOpenCalls limits the open calls from one namespace to one Seed, so that neither a tenant nor a hung spoke can use up the
// calls of others.
const maxOpenCalls = 500

// callLimiter counts open calls by Seed and namespace. The zero value is ready to use.
type callLimiter struct {
	mu   sync.Mutex
	open map[[2]string]int
}

func (l *callLimiter) acquire(seed, namespace string) (release func(), ok bool) {
	key := [2]string{seed, namespace}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open[key] >= maxOpenCalls {
		return nil, false
	}
	if l.open == nil {
		l.open = map[[2]string]int{}
	}
	l.open[key]++
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.open[key]--; l.open[key] == 0 {
			delete(l.open, key)
		}
	}, true
}
