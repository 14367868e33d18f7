package deletion

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport"
)

// These constants limit how long DataDeletions are kept, and how many are kept in one namespace.
const (
	RecordRetention        = 30 * 24 * time.Hour
	MaxRecordsPerNamespace = 200
)

// RecordDataDeletion creates a DataDeletion for a binding's data, and logs the deletion. A binding has at most one record, so
// isNew is false on later calls.
func RecordDataDeletion(ctx context.Context, hub client.Writer, ref transport.Ref, data, cause string, now time.Time) (isNew bool, err error) {
	suffix := "-" + digest.Of(ref.Binding.ID)[:8]
	record := &seedbed.DataDeletion{
		ObjectMeta: metav1.ObjectMeta{Namespace: ref.Key.Namespace, Name: digest.Shorten(ref.Key.Name, validation.DNS1123SubdomainMaxLength-len(suffix)) + suffix},
		Spec: seedbed.DataDeletionSpec{
			Kind: ref.Kind.Name(), Name: ref.Key.Name, Seed: ref.Binding.Seed, Time: metav1.NewTime(now), Data: text.Message(data), Cause: text.Message(cause),
		},
	}
	err = hub.Create(ctx, record)
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	// If the namespace is gone or terminating, no owner is left to read the record, so the log line is enough.
	if err != nil && !apierrors.IsNotFound(err) && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return false, err
	}
	log.FromContext(ctx).Info("Deleting a workload's data", "kind", ref.Kind.Name(), "workload", ref.Key.String(), "seed", ref.Binding.Seed, "data", data, "cause", cause)
	return true, nil
}

// ExpiredRecords returns the records of one namespace that must be deleted, and the time until the next record
// expires. It sorts its argument.
func ExpiredRecords(records []seedbed.DataDeletion, now time.Time) (expired []seedbed.DataDeletion, next time.Duration) {
	slices.SortFunc(records, func(a, b seedbed.DataDeletion) int {
		return cmp.Or(b.Spec.Time.Compare(a.Spec.Time.Time), cmp.Compare(a.Name, b.Name))
	})
	for i := range records {
		left := records[i].Spec.Time.Add(RecordRetention).Sub(now)
		if i == MaxRecordsPerNamespace || left <= 0 {
			return records[i:], next
		}
		next = left
	}
	return nil, next
}
