package ocm

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	workv1 "open-cluster-management.io/api/work/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/transport/parcel"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Delivery is the instruction in a work's Parcel, together with the latest receipt. The receipt may be for an earlier
// instruction.
type Delivery struct {
	seedbed.ParcelSpec
	Receipt parcel.Receipt
	work    *workv1.ManifestWork
}

// DeliveryOf returns the Delivery in a work. If the work holds no Parcel, the Delivery's Order is empty.
func DeliveryOf(work *workv1.ManifestWork) *Delivery {
	receipt, _ := feedback(work, 0)
	return &Delivery{ParcelSpec: parcelIn(work).Spec, Receipt: parcel.ReadReceipt(receipt), work: work}
}

func parcelIn(work *workv1.ManifestWork) *seedbed.Parcel {
	p, manifests := &seedbed.Parcel{}, work.Spec.Workload.Manifests
	if len(manifests) != 1 || json.Unmarshal(manifests[0].Raw, p) != nil {
		return &seedbed.Parcel{}
	}
	return p
}

func readDelivery(ctx context.Context, reader client.Reader, cluster string, subject seedbed.ParcelSubject) (*Delivery, error) {
	work, err := readWork(ctx, reader, cluster, parcel.Name(subject))
	d := DeliveryOf(work)
	d.ParcelSubject = subject
	return d, err
}

// Answered reports whether the receipt is for the current instruction.
func (d *Delivery) Answered() bool { return d.Order != "" && d.Receipt.Order == d.Order }

// Done reports whether the seedlet has carried out the current instruction.
func (d *Delivery) Done() bool { return d.Answered() && d.Receipt.Done }

// allowedReceiptReasons are the reasons that are passed on from a receipt. Any other reason becomes SpokeRefused.
var allowedReceiptReasons = []string{seedbed.ReasonNameTaken, seedbed.ReasonNamespaceNotAdopted, seedbed.ReasonCopyRemains}

// outcome returns nil once the instruction is done. Until then it returns a *conditions.Cause that says why it is not.
func (d *Delivery) outcome() error {
	switch cause, failure := d.Receipt.Cause, applyFailure(d.work); {
	case d.Done():
		return nil
	case d.Answered() && cause != nil && slices.Contains(allowedReceiptReasons, cause.Reason):
		return &conditions.Cause{Reason: cause.Reason, Message: text.Message(cause.Message)}
	case d.Answered() && cause != nil:
		return refusal("%s", cause.Message)
	case failure != "":
		return refusal("%s", failure)
	}
	return inTransit(d.work.Namespace)
}

// instruct writes a new instruction to the delivery's work, unless the work already has the same instruction. content may be nil.
func (t *Transport) instruct(ctx context.Context, d *Delivery, action seedbed.ParcelAction, content any) error {
	next := seedbed.ParcelSpec{ParcelSubject: d.ParcelSubject, Order: d.Order, Action: action}
	if content != nil {
		encoded, err := json.Marshal(content)
		if err != nil {
			return err
		}
		next.Content = string(encoded)
	}
	if next == d.ParcelSpec && d.Order != "" {
		return nil
	}
	next.Order = binding.NewID()
	manifest, err := json.Marshal(&seedbed.Parcel{
		TypeMeta:   metav1.TypeMeta{APIVersion: seedbed.GroupVersion.String(), Kind: "Parcel"},
		ObjectMeta: metav1.ObjectMeta{Name: d.work.Name, Labels: labels.Set{seedbed.FleetLabel: t.options.FleetID}},
		Spec:       next,
	})
	if err != nil {
		return err
	}
	d.ParcelSpec = next
	return t.writeWork(ctx, d.work, workv1.ManifestWorkSpec{
		Workload:        workv1.ManifestsTemplate{Manifests: []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: manifest}}}},
		ManifestConfigs: []workv1.ManifestConfigOption{feedbackConfig(workv1.ResourceIdentifier{Group: seedbed.GroupVersion.Group, Resource: "parcels", Name: d.work.Name}, ".status.receipt")},
	})
}
