package gatewayclient

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

// RetryOptions configures how FollowLog reconnects after the hub has restarted or a connection has been lost.
type RetryOptions struct {
	// Timeout is how long one outage may last. Interval is the time between two attempts.
	Timeout, Interval time.Duration
	// Printf is called at the start of each outage.
	Printf progress.Printf
}

// ErrNoPod means that the workload has no Pod, so there is no log to follow.
var ErrNoPod = errors.New("the workload has no Pod")

// follower follows the log of one container until that container exits or is restarted.
type follower struct {
	gateway  Client
	cursor   *logCursor
	instance *podaccess.Instance
	outcome  podaccess.Outcome
	// lastStreamComplete is set if the last stream was read to its end, and lastStreamBroke if it was interrupted. Neither is set
	// before the first stream.
	lastStreamComplete, lastStreamBroke bool
}

// FollowLog copies a container's log to out until the container has exited, and returns the container's outcome. If a stream is
// interrupted, FollowLog opens a new one. It repeats no line, and loses no line that the node still has.
func (c *Client) FollowLog(ctx context.Context, options corev1.PodLogOptions, out io.Writer, retry RetryOptions) (podaccess.Outcome, error) {
	f := &follower{gateway: *c, cursor: newLogCursor(options, out)}
	var outageStart time.Time
	for {
		began, copiedBefore := time.Now(), f.cursor.total
		done, err := f.followOnce(ctx)
		// A stream that delivered data or stayed open for a while ends the current outage. A stream that breaks as soon as it is
		// opened does not.
		if err == nil || (errors.Is(err, errLogInterrupted) && (f.cursor.total > copiedBefore || time.Since(began) > 10*retry.Interval)) {
			outageStart = time.Time{}
		}
		switch {
		case f.cursor.writeErr != nil, ctx.Err() != nil:
			return f.outcome, cmp.Or(f.cursor.writeErr, ctx.Err())
		case done, isLogUnavailable(err):
			return f.outcome, err
		case err == nil:
		case outageStart.IsZero():
			outageStart = time.Now()
			retry.Printf("The log stream was interrupted, and will be reopened: %v", err)
		case time.Since(outageStart) > retry.Timeout:
			return f.outcome, fmt.Errorf("the log stream could not be reopened within %s: %w", retry.Timeout, err)
		}
		if err != nil || !f.outcome.Over() {
			select {
			case <-ctx.Done():
			case <-time.After(retry.Interval):
			}
		}
	}
}

// followOnce reads the container's state, and then copies one log stream. A proxy can make an interrupted stream look complete,
// so the log is done only after a stream that was opened after the container had exited.
func (f *follower) followOnce(ctx context.Context) (done bool, err error) {
	pods, err := f.gateway.Pods(ctx)
	if err != nil {
		return false, err
	}
	if f.instance == nil {
		if err := f.pinContainer(pods); err != nil {
			return true, err
		}
	}
	if f.outcome = f.instance.In(pods); f.outcome.Replaced {
		if f.lastStreamBroke {
			return true, fmt.Errorf("%w, and its container has since been removed or restarted", errLogInterrupted)
		}
		return true, nil
	}
	err = f.gateway.readLog(ctx, f.cursor.nextOptions(time.Now()), f.cursor.copy)
	if err == nil || errors.Is(err, errLogInterrupted) {
		f.lastStreamComplete, f.lastStreamBroke = err == nil, err != nil
	}
	if f.lastStreamComplete && isLogUnavailable(err) {
		return true, nil // The Pod was deleted after its whole log had been read.
	}
	return err == nil && f.outcome.Over(), err
}

// pinContainer chooses the Pod and the container once, so that all later streams read the same log.
func (f *follower) pinContainer(pods []corev1.Pod) error {
	if len(pods) == 0 {
		return ErrNoPod
	}
	pod, container, err := podaccess.Choose(pods, f.gateway.Selection)
	if err != nil {
		return fmt.Errorf("the workload %w", err)
	}
	f.gateway.Selection = podaccess.Selection{Pod: pod.Name, Container: container.Name}
	f.instance = new(podaccess.InstanceOf(pod, container.Name))
	return nil
}

// isLogUnavailable reports whether the gateway has answered that the log does not exist. Retrying would not change that.
func isLogUnavailable(err error) bool {
	status := statusErrorOf(err)
	return status != nil && !apierrors.IsUnexpectedServerError(status) && (apierrors.IsBadRequest(status) || apierrors.IsNotFound(status))
}

// resumeOverlap is how long before the newest copied line a resumed stream starts. The overlap is needed because a log can be
// requested only from a whole second, and lines of stdout and stderr may be slightly out of order.
const resumeOverlap = time.Second

// logCursor copies a log that may arrive in several overlapping streams, and writes each line once. It identifies lines by the
// timestamps that the node gave them.
type logCursor struct {
	requested corev1.PodLogOptions
	out       io.Writer
	// writeErr is the error from writing to out. Opening another stream would not fix it.
	writeErr error

	// total is the number of bytes copied so far.
	total int
	// opened is when the first stream was opened.
	opened time.Time
	// first is the timestamp of the first copied line. since is the timestamp from which the next stream starts.
	first, since time.Time
	// copied holds the number of bytes that were copied for each timestamp at or after since. The keys are Unix nanoseconds.
	copied map[int64]int
}

func newLogCursor(options corev1.PodLogOptions, out io.Writer) *logCursor {
	return &logCursor{requested: options, out: out, copied: map[int64]int{}}
}

// nextOptions returns the options with which to request the next stream.
func (c *logCursor) nextOptions(now time.Time) corev1.PodLogOptions {
	options := c.requested
	options.Follow, options.Timestamps = true, true
	switch elapsed := int64(now.Sub(c.opened).Seconds()) + 1; {
	case c.opened.IsZero():
		c.opened = now
	case !c.since.IsZero():
		options.TailLines, options.SinceSeconds, options.SinceTime = nil, nil, new(metav1.NewTime(c.since))
	// In the remaining cases no line has arrived yet, so the request is extended by the time since the first stream was opened.
	case options.TailLines != nil && *options.TailLines == 0:
		options.TailLines, options.SinceSeconds = nil, &elapsed
	case options.SinceSeconds != nil:
		options.SinceSeconds = new(*options.SinceSeconds + elapsed)
	}
	return options
}

// copy writes the part of a stream that earlier streams have not delivered.
func (c *logCursor) copy(log io.Reader) error {
	lines := bufio.NewReaderSize(log, 64<<10)
	repeated, resumedAt := maps.Clone(c.copied), c.since
	if (c.requested.TailLines != nil || c.requested.SinceSeconds != nil) && c.first.After(resumedAt) {
		resumedAt = c.first // The user did not ask for lines before the first copied line.
	}
	// A stream may start in the middle of a long line that began before since. That fragment has no timestamp, and is skipped
	// because it has already been copied.
	var timestamp time.Time
	for startsLine := true; ; {
		piece, err := lines.ReadSlice('\n')
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) && !errors.Is(err, io.EOF) {
			return err
		}
		if startsLine {
			timestamp, piece = c.splitTimestamp(piece, timestamp, err == nil)
		}
		startsLine = err == nil
		if !timestamp.Before(resumedAt) {
			skipped := min(len(piece), repeated[timestamp.UnixNano()])
			if skipped > 0 {
				repeated[timestamp.UnixNano()] -= skipped
			}
			c.write(timestamp, piece[skipped:])
			if c.writeErr != nil {
				return c.writeErr
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
	}
}

// splitTimestamp returns a line's timestamp, and the part of the line to print. A line without a timestamp gets the previous
// line's timestamp, last.
func (c *logCursor) splitTimestamp(line []byte, last time.Time, whole bool) (time.Time, []byte) {
	prefix, text, found := bytes.Cut(line, []byte(" "))
	timestamp, err := time.Parse(time.RFC3339Nano, string(prefix))
	switch {
	case !found && !whole && len(line) <= len(time.RFC3339Nano): // The stream ended in the middle of a timestamp.
		return last, nil
	case err != nil:
		return last, line
	case c.requested.Timestamps:
		return timestamp, line
	}
	return timestamp, text
}

func (c *logCursor) write(timestamp time.Time, text []byte) {
	if len(text) == 0 {
		return
	}
	_, c.writeErr = c.out.Write(text)
	if c.first.IsZero() {
		c.first = timestamp
	}
	c.total += len(text)
	c.copied[timestamp.UnixNano()] += len(text)
	if since := timestamp.Truncate(time.Second).Add(-resumeOverlap); since.After(c.since) {
		c.since = since
		maps.DeleteFunc(c.copied, func(nanos int64, _ int) bool { return nanos < since.UnixNano() })
	}
}
