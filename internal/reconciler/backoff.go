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

// WriteBackoff spaces out a write that keeps failing. Reporting the failure wakes the
// reconciler, so without this, one whose wording varies would loop at full speed.
// The zero value is ready.
type WriteBackoff struct {
	last sync.Map // client.ObjectKey to refusal
}

type refusal struct {
	attempt string
	err     error
	delay   time.Duration
	until   time.Time
}

// Try calls write, unless that same attempt failed moments ago, in which case it
// returns the same error. With an error comes the time until the next real try.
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

// Forget drops an object that is gone, or no longer needs the write.
func (r *WriteBackoff) Forget(key client.ObjectKey) { r.last.Delete(key) }

// Refused reports whether an API server has said no to a write, which so has not landed.
func Refused(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}

// StableMessage words an API server's refusal the same way each time. The server itself
// lists invalid fields in the order of a Go map. It leaves out their values, which may be secrets, but for names and labels.
func StableMessage(err error) string {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) || status.Status().Details == nil {
		wording, _, _ := strings.Cut(err.Error(), ", got &value.") // how server-side apply quotes a value of the wrong type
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
	message, _, _ = strings.Cut(message, "\n") // what follows is a diff of the object
	rest, quotes := strings.CutPrefix(message, "Invalid value: ")
	if !quotes {
		return message
	}
	value := json.NewDecoder(strings.NewReader(rest))
	if value.Decode(new(json.RawMessage)) == nil {
		return "Invalid value" + rest[value.InputOffset():]
	}
	if end := max(strings.LastIndex(rest, "}: "), strings.LastIndex(rest, `": `)); end >= 0 { // Go's syntax, from an older server
		return "Invalid value" + rest[end+1:]
	}
	return message
}
