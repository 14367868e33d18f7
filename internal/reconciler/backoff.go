package reconciler

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WriteBackoff delays the retries of a write that keeps failing. Reporting a failure in a status triggers another reconcile. So
// without this, a failure whose message varies would be retried in a tight loop. Unlike flowcontrol.Backoff, it keeps
// the last error, for the status to show during the delay. The zero value is ready to use.
type WriteBackoff struct {
	last sync.Map // client.ObjectKey to refusal
}

type refusal struct {
	attempt string
	err     error
	delay   time.Duration
	until   time.Time
}

// Try calls write, unless the same attempt has failed too recently. In that case it returns the earlier error. With an error,
// it also returns the time until the next real call. A different attempt string resets the backoff.
func (r *WriteBackoff) Try(key client.ObjectKey, attempt string, now time.Time, write func() error) (time.Duration, error) {
	value, _ := r.last.Load(key)
	last, _ := value.(refusal)
	if last.attempt != attempt {
		last = refusal{}
	}
	if now.Before(last.until) {
		return last.until.Sub(now), last.err
	}
	err := write()
	if err == nil {
		r.Forget(key)
		return 0, nil
	}
	delay := min(max(2*last.delay, minBackoff), MaxBackoff)
	r.last.Store(key, refusal{attempt: attempt, err: err, delay: delay, until: now.Add(delay)})
	return delay, err
}

// Forget resets the backoff of an object that is deleted, or that no longer needs the write.
func (r *WriteBackoff) Forget(key client.ObjectKey) { r.last.Delete(key) }

// Refused reports whether an API server has rejected a write, so that the write has certainly not taken effect.
func Refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// StableMessage returns the text of an API server's refusal in a deterministic form. The server itself lists invalid fields in
// random order. The result omits the fields' values, which may be secrets, except those of names and labels.
func StableMessage(err error) string {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil {
		// Server-side apply quotes a value of the wrong type after this text.
		wording, _, _ := strings.Cut(err.Error(), ", got &value.")
		return wording
	}
	causes := slices.DeleteFunc(slices.Clone(status.Status().Details.Causes), func(cause metav1.StatusCause) bool { return cause.Field == "" })
	if len(causes) == 0 {
		return err.Error()
	}
	var parts []string
	for _, cause := range causes {
		if !strings.HasSuffix(cause.Field, ".labels") && !strings.HasSuffix(cause.Field, ".name") {
			cause.Message = withoutValue(cause.Message)
		}
		parts = append(parts, fmt.Sprintf("%s: %s", cause.Field, cause.Message))
	}
	slices.Sort(parts)
	return strings.Join(slices.Compact(parts), "; ")
}

func withoutValue(message string) string {
	message, _, _ = strings.Cut(message, "\n") // Further lines are a diff of the object.
	rest, quotes := strings.CutPrefix(message, "Invalid value: ")
	if !quotes {
		return message
	}
	value := json.NewDecoder(strings.NewReader(rest))
	if value.Decode(new(json.RawMessage)) == nil {
		return "Invalid value" + rest[value.InputOffset():]
	}
	// An older API server prints the value in Go's syntax.
	if end := max(strings.LastIndex(rest, "}: "), strings.LastIndex(rest, `": `)); end >= 0 {
		return "Invalid value" + rest[end+1:]
	}
	return message
}
