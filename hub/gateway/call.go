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
	// findTimeout is short, since a person may be waiting to hear that the spoke is down.
	findTimeout = 5 * time.Second
	maxPods     = 500
)

// call is one request, and what is known of its workload.
type call struct {
	w           http.ResponseWriter
	req         *http.Request
	kind        workload.Kind
	subresource string

	now      time.Time
	workload workload.Workload
	binding  binding.Binding
	level    psa.LevelVersion
	spoke    *connection.RequestClient
	pods     []corev1.Pod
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
	if err := podaccess.Awake(c.workload, c.now); err != nil && sub.enters {
		return c.refuse(http.StatusBadRequest, err)
	}
	release, free := g.open.take(c.binding.Seed, c.workload.Object().GetNamespace())
	if !free {
		return c.refuse(http.StatusTooManyRequests, fmt.Errorf("shares the limit of %d open calls from its namespace to Seed %s: close some", maxOpen, c.binding.Seed))
	}
	defer release()
	var err error
	if c.pods, err = c.readPods(ctx); err != nil {
		return c.blame(err)
	}
	// A stream to a spoke that has gone silent would hang for as long as TCP lets it.
	go wait.UntilWithContext(ctx, func(ctx context.Context) {
		if _, err := g.reachable(ctx, c); err != nil {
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
	if c.binding, err = podaccess.Placed(c.workload); err != nil {
		return c.refuse(http.StatusBadRequest, err)
	}
	err = g.Hub.Get(ctx, client.ObjectKey{Name: key.Namespace}, namespace)
	c.level = tenancy.LevelOf(namespace, psa.LevelBaseline)
	return err
}

func (g *Gateway) reachable(ctx context.Context, c *call) (*seedbed.Seed, error) {
	seed := &seedbed.Seed{}
	if err := g.Hub.Get(ctx, client.ObjectKey{Name: c.binding.Seed}, seed, client.UnsafeDisableDeepCopy); apierrors.IsNotFound(err) {
		seed = nil
	} else if err != nil {
		return nil, err
	}
	if access := seedstatus.AccessTo(c.binding.Seed, seed); access.Unreachable {
		return nil, c.refuse(http.StatusServiceUnavailable, errors.New("cannot be reached: "+access.Doubt.Message))
	}
	return seed, nil
}

func (g *Gateway) findSpoke(ctx context.Context, c *call) error {
	seed, err := g.reachable(ctx, c)
	if err != nil {
		return err
	}
	ref, secret := seed.Spec.Connection.KubeconfigSecretRef, &corev1.Secret{}
	if ref == nil {
		return c.refuse(http.StatusNotImplemented, fmt.Errorf("is on Seed %s, to which the hub has no direct connection: what must be entered needs the seed selector %s=direct", seed.Name, seedbed.TransportLabel))
	}
	if err = g.Hub.Get(ctx, client.ObjectKey{Namespace: g.Namespace, Name: ref.Name}, secret); err == nil {
		c.spoke, err = connection.NewVisit(secret.Data[ref.Key])
	}
	return c.blame(err)
}

// readPods goes by the binding's random id, so no Pod is reached by its name alone, nor on another cluster.
func (c *call) readPods(ctx context.Context) ([]corev1.Pod, error) {
	ctx, cancel := context.WithTimeout(ctx, findTimeout)
	defer cancel()
	key := client.ObjectKeyFromObject(c.workload.Object())
	which := new(client.ListOptions).ApplyOptions(append(c.kind.Pods(key, c.binding.ID), client.Limit(maxPods)))
	list, err := c.spoke.Core.Pods(key.Namespace).List(ctx, *which.AsListOptions())
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.Labels[seedbed.BindingIDLabel] != c.binding.ID }), nil
}

func (c *call) choose(wish podaccess.Selection) (*corev1.Pod, *corev1.Container, error) {
	if len(c.pods) == 0 {
		return nil, nil, c.refuse(http.StatusBadRequest, podaccess.Podless(c.workload, c.now))
	}
	pod, container, err := podaccess.Choose(c.pods, wish)
	if err == nil && (pod.Spec.NodeName == "" || pod.Status.Phase == corev1.PodPending && wish.Container == "") {
		err = errors.New(text.Join("has not started yet", c.workload.Status().Message))
	}
	return pod, container, c.refuse(http.StatusBadRequest, err)
}

// refuse makes a sentence of the workload's name and err, if there is one.
func (c *call) refuse(code int32, err error) error {
	if err == nil {
		return nil
	}
	subject := "What was asked for"
	if c.workload != nil {
		subject = workload.NameOf(c.kind, c.workload)
	}
	return status(code, "%s %v", subject, err)
}

// blame words a failure on the way to the spoke. Only a bad request's message is passed
// on, since others hold the addresses of the spoke and its nodes, or the hub's name there.
func (c *call) blame(err error) error {
	seed := c.binding.Seed
	switch {
	case err == nil:
		return nil
	case apierrors.IsBadRequest(err), apierrors.IsInvalid(err):
		return c.refuse(http.StatusBadRequest, fmt.Errorf("is on Seed %s, which says: %w", seed, err))
	}
	log.Log.WithName("gateway").Info("A call to a spoke failed", "seed", seed, "subresource", c.subresource, "error", text.Message(err.Error()))
	cause := "did not answer"
	if _, answered := errors.AsType[*apierrors.StatusError](err); apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		cause = `does not allow the hub this: its admin can run "seedbed join" again`
	} else if answered {
		cause = "could not reach its Pod: the hub's log says why"
	}
	return c.refuse(http.StatusServiceUnavailable, fmt.Errorf("is on Seed %s, which %s", seed, cause))
}
