package gatewayclient

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

// RetryOptions says how FollowLog outlasts a hub that restarts, or a link that is cut.
type RetryOptions struct {
	// Limit is how long one outage may last, and Interval the time between two tries.
	Limit, Interval time.Duration
	// Say hears of the start of each outage.
	Say progress.Printf
}

// ErrNoPod means that there was no log to follow.
var ErrNoPod = errors.New("it has no Pod")

// follower follows the log of one run of one container.
type follower struct {
	door     Client
	cursor   *logCursor
	instance *podaccess.Instance
	fate     podaccess.Outcome
	// complete means that the last stream came to its end, and broke that it broke off. Before the first, neither is set.
	complete, broke bool
}

// FollowLog copies a container's log to out until the container has ended, and returns how it did. It opens a
// stream that breaks off again, and neither loses nor repeats a line that the node still has.
func (d *Client) FollowLog(ctx context.Context, options corev1.PodLogOptions, out io.Writer, patience RetryOptions) (podaccess.Outcome, error) {
	f := &follower{door: *d, cursor: newLogCursor(options, out)}
	var outageStart time.Time
	for {
		began, copiedBefore := time.Now(), f.cursor.total
		done, err := f.step(ctx)
		// A stream that has worked ends the outage before it. One that breaks as soon as it is open does not.
		if err == nil || (errors.Is(err, errLogBroke) && (f.cursor.total > copiedBefore || time.Since(began) > 10*patience.Interval)) {
			outageStart = time.Time{}
		}
		switch {
		case f.cursor.writeErr != nil, ctx.Err() != nil:
			return f.fate, cmp.Or(f.cursor.writeErr, ctx.Err())
		case done, isFinal(err):
			return f.fate, err
		case err == nil:
		case outageStart.IsZero():
			outageStart = time.Now()
			patience.Say("The log was interrupted, and will be followed again: %v", err)
		case time.Since(outageStart) > patience.Limit:
			return f.fate, fmt.Errorf("the log could not be followed again within %s: %w", patience.Limit, err)
		}
		if err != nil || !f.fate.Over() {
			select {
			case <-ctx.Done():
			case <-time.After(patience.Interval):
			}
		}
	}
}

// step looks at the container, and then reads its log as far as one stream goes. A proxy on the way can make a
// stream that was cut look complete, so only one that was opened after the container's end is taken as the last.
func (f *follower) step(ctx context.Context) (done bool, err error) {
	pods, err := f.door.Pods(ctx)
	if err != nil {
		return false, err
	}
	if f.instance == nil {
		if err := f.choose(pods); err != nil {
			return true, err
		}
	}
	if f.fate = f.instance.In(pods); f.fate.Replaced {
		if f.broke {
			return true, fmt.Errorf("%w, and its container has since been removed or restarted", errLogBroke)
		}
		return true, nil
	}
	err = f.door.readLog(ctx, f.cursor.nextOptions(time.Now()), f.cursor.copy)
	if err == nil || errors.Is(err, errLogBroke) {
		f.complete, f.broke = err == nil, err != nil
	}
	if f.complete && isFinal(err) {
		return true, nil // the Pod has just gone, after its log was read
	}
	return err == nil && f.fate.Over(), err
}

// choose keeps later streams to the Pod and the container of the first.
func (f *follower) choose(pods []corev1.Pod) error {
	if len(pods) == 0 {
		return ErrNoPod
	}
	pod, container, err := podaccess.Choose(pods, f.door.Wish)
	if err != nil {
		return fmt.Errorf("the workload %w", err)
	}
	f.door.Wish = podaccess.Selection{Pod: pod.Name, Container: container.Name}
	f.instance = new(podaccess.InstanceOf(pod, container.Name))
	return nil
}

// isFinal reports whether the gateway has said that there is no such log, which waiting will not change.
func isFinal(err error) bool {
	status := refusal(err)
	return status != nil && !apierrors.IsUnexpectedServerError(status) && (apierrors.IsBadRequest(status) || apierrors.IsNotFound(status))
}
