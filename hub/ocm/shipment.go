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

// Delivery is the order in a work, with the last receipt, which may be for an earlier order.
type Delivery struct {
	seedbed.ParcelSpec
	Receipt parcel.Receipt
	work    *workv1.ManifestWork
}

// Open returns a Shipment with no Order for a work that holds no Parcel.
func Open(work *workv1.ManifestWork) *Delivery {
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

func read(ctx context.Context, reader client.Reader, cluster string, subject seedbed.ParcelSubject) (*Delivery, error) {
	work, err := readWork(ctx, reader, cluster, parcel.Name(subject))
	s := Open(work)
	s.ParcelSubject = subject
	return s, err
}

// Answered reports whether the receipt is for the present order.
func (s *Delivery) Answered() bool { return s.Order != "" && s.Receipt.Order == s.Order }

// Done reports whether the seedlet has carried out the present order.
func (s *Delivery) Done() bool { return s.Answered() && s.Receipt.Done }

// spokesReasons are those that a receipt may give. Any other becomes SpokeRefused.
var spokesReasons = []string{seedbed.ReasonNameTaken, seedbed.ReasonNamespaceNotAdopted, seedbed.ReasonCopyRemains}

// outcome is nil once the order is done, and an Obstacle until then.
func (s *Delivery) outcome() error {
	switch obstacle, cause := s.Receipt.Obstacle, notApplied(s.work); {
	case s.Done():
		return nil
	case s.Answered() && obstacle != nil && slices.Contains(spokesReasons, obstacle.Reason):
		return &conditions.Cause{Reason: obstacle.Reason, Message: text.Message(obstacle.Message)}
	case s.Answered() && obstacle != nil:
		return refusal("%s", obstacle.Message)
	case cause != "":
		return refusal("%s", cause)
	}
	return inTransit(s.work.Namespace)
}

// order makes that the shipment's order, unless it is already. Nil content is none.
func (t *Transport) order(ctx context.Context, s *Delivery, action seedbed.ParcelAction, content any) error {
	next := seedbed.ParcelSpec{ParcelSubject: s.ParcelSubject, Order: s.Order, Action: action}
	if content != nil {
		encoded, err := json.Marshal(content)
		if err != nil {
			return err
		}
		next.Content = string(encoded)
	}
	if next == s.ParcelSpec && s.Order != "" {
		return nil
	}
	next.Order = binding.NewID()
	manifest, err := json.Marshal(&seedbed.Parcel{
		TypeMeta:   metav1.TypeMeta{APIVersion: seedbed.GroupVersion.String(), Kind: "Parcel"},
		ObjectMeta: metav1.ObjectMeta{Name: s.work.Name, Labels: labels.Set{seedbed.FleetLabel: t.options.FleetID}},
		Spec:       next,
	})
	if err != nil {
		return err
	}
	s.ParcelSpec = next
	return t.writeWork(ctx, s.work, workv1.ManifestWorkSpec{
		Workload:        workv1.ManifestsTemplate{Manifests: []workv1.Manifest{{RawExtension: runtime.RawExtension{Raw: manifest}}}},
		ManifestConfigs: []workv1.ManifestConfigOption{feedBack(workv1.ResourceIdentifier{Group: seedbed.GroupVersion.Group, Resource: "parcels", Name: s.work.Name}, ".status.receipt")},
	})
}
