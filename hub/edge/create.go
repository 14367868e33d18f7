package edge

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
)

// The default timeouts are E2B's.
const (
	defaultTimeout   = 5 * time.Minute
	defaultV1Timeout = 15 * time.Second
)

func (c *call) createV1(ctx context.Context) (answer, error) { return c.create(ctx, defaultV1Timeout) }
func (c *call) createV2(ctx context.Context) (answer, error) { return c.create(ctx, defaultTimeout) }

// create answers once the sandbox's agent has. The object that it writes has its deadline from the start, so nothing outlives that even if
// this process dies half way.
func (c *call) create(ctx context.Context, timeoutByDefault time.Duration) (answer, error) {
	o, err := c.newOrder(ctx, timeoutByDefault)
	if err != nil {
		return answer{}, err
	}
	s, err := c.fulfil(ctx, o)
	if err != nil {
		// The SDK repeats a failed create, and each attempt would leave a Sandbox. But an earlier call may be using what it has created, and a
		// caller with an idempotency key can come back for its sandbox.
		if o.submitted && (o.idempotencyKey == "" || c.req.Context().Err() == nil) {
			c.withdraw(context.WithoutCancel(ctx), o)
		}
		return answer{}, err
	}
	return answer{http.StatusCreated, c.connection(s)}, nil
}

func (c *call) fulfil(ctx context.Context, o *order) (*sandbox, error) {
	if err := c.submit(ctx, o); err != nil {
		return nil, err
	}
	s, err := c.awaitStart(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := c.edge.awaitAgent(ctx, s); err != nil {
		return nil, err
	}
	if o.record.AutoPause {
		return c.startAutoPause(ctx, s, o)
	}
	// The timeout counts from the start of the sandbox. A small loss is not worth the writes.
	now := c.edge.clock.Now()
	if o.submitted && now.Sub(o.record.StartedAt) > max(time.Second, o.timeout/20) {
		return c.changeSpec(ctx, s, func(spec *agents.SandboxSpec) { spec.ShutdownTime = after(now, o.timeout) })
	}
	return s, nil
}

// submit creates the order's object. If an earlier call had the same idempotency key, it points the order at that call's sandbox instead.
func (c *call) submit(ctx context.Context, o *order) error {
	if o.idempotencyKey != "" {
		if earlier, err := c.findEarlier(ctx, o); earlier != nil || err != nil {
			return cmp.Or(err, o.repeat(earlier))
		}
	}
	// A write that is given up may still be stored, and the object could then appear after withdraw has looked for it.
	writeCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
	defer cancel()
	err := c.edge.hub.Create(writeCtx, o.object)
	if o.submitted = !apierrors.IsAlreadyExists(err); !o.submitted {
		conflict := failure(http.StatusConflict, "Another call with this idempotency key is under way, or its sandbox is being deleted")
		conflict.ErrorCode = "idempotency_in_progress"
		return conflict
	}
	return err
}

// findEarlier returns the claim or the Sandbox that an earlier call with the order's idempotency key has created, or nil.
func (c *call) findEarlier(ctx context.Context, o *order) (client.Object, error) {
	key, claimed := client.ObjectKeyFromObject(o.object), &agents.SandboxList{}
	// The claim is read first, because it is deleted only after it has taken its Sandbox.
	for _, obj := range []client.Object{&agents.SandboxClaim{}, &agents.Sandbox{}} {
		if err := c.edge.live.Get(ctx, key, obj); client.IgnoreNotFound(err) != nil {
			return nil, err
		} else if err == nil && obj.GetDeletionTimestamp() == nil {
			return obj, nil
		}
	}
	err := c.edge.live.List(ctx, claimed, client.InNamespace(key.Namespace), client.MatchingLabels{agents.ClaimNameLabel: key.Name})
	if i := slices.IndexFunc(claimed.Items, func(s agents.Sandbox) bool { return s.DeletionTimestamp == nil }); i >= 0 {
		return &claimed.Items[i], nil
	}
	return nil, err
}

// withdraw deletes all that an order has created. If it fails, the deadline does that later.
func (c *call) withdraw(ctx context.Context, o *order) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	err := client.IgnoreNotFound(c.edge.hub.Delete(ctx, o.object))
	if err = errors.Join(err, c.deleteAll(ctx, o.prefix)); err != nil {
		log.Log.WithName("edge").Error(err, "Cannot delete what a failed create has left; its deadline will", "object", client.ObjectKeyFromObject(o.object))
	}
	// The hub may have been handing a member to the claim just as that was deleted.
	go func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lateClaimWait+readTimeout)
		defer cancel()
		if <-time.After(lateClaimWait); c.edge.sandboxes.get(o.prefix) != nil {
			_ = c.deleteAll(ctx, o.prefix)
		}
	}()
}

const lateClaimWait = 2 * time.Second

func (c *call) deleteAll(ctx context.Context, prefix keyring.Prefix) error {
	found, err := c.edge.listLive(ctx, c.namespace, withPrefix(prefix))
	for _, s := range found {
		if s.DeletionTimestamp == nil {
			err = errors.Join(err, c.deleteSandbox(ctx, s))
		}
	}
	return err
}

func (c *call) deleteSandbox(ctx context.Context, s *sandbox) error {
	obj := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: s.Name}}
	return client.IgnoreNotFound(c.edge.hub.Delete(ctx, obj, client.Preconditions{UID: &s.UID}))
}
