// Package parcel defines the messages that the hub and a seedlet exchange through Open Cluster Management. The hub (hub/ocm)
// sends an instruction about one subject in a Parcel, and the seedlet (controllers/spoke/parcel) answers with a Receipt.
package parcel

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/transport"
)

// The kinds that a Parcel's subject can have, other than the kinds of workloads and references.
const (
	KindSeedlet   = "Seedlet"
	KindNamespace = "Namespace"
)

// PageSize is the largest number of copies in one Receipt's Inventory.
const PageSize = 200

// OfSeedlet is the subject of the Parcel whose content is a Handshake.
var OfSeedlet = seedbed.ParcelSubject{Kind: KindSeedlet}

// OfNamespace returns the subject of a Parcel whose content is a Namespace, with the labels and annotations of its policy.
func OfNamespace(name string) seedbed.ParcelSubject {
	return seedbed.ParcelSubject{Kind: KindNamespace, Namespace: name}
}

// OfCopy returns the subject of a Parcel whose content is a copy or, to delete the copy, a Withdrawal.
func OfCopy(ref transport.Ref) seedbed.ParcelSubject {
	return seedbed.ParcelSubject{Kind: ref.Kind.Name(), Namespace: ref.Key.Namespace, Name: ref.Key.Name, BindingID: ref.Binding.ID}
}

// OfReference returns the subject of a Parcel whose content is a referenced object, or is empty. All workloads that refer to the
// object share the Parcel.
func OfReference(namespace string, name seedbed.Reference) seedbed.ParcelSubject {
	return seedbed.ParcelSubject{Kind: name.Kind, Namespace: namespace, Name: name.Name}
}

// Name returns the name of a subject's Parcel, which is also the name of the ManifestWork that carries the Parcel.
func Name(subject seedbed.ParcelSubject) string {
	return "seedbed-" + strings.ToLower(subject.Kind) + "-" + digest.Of(subject)
}

// Withdrawal asks the seedlet to delete a copy that meets the Preconditions. If Volumes is set, it asks the seedlet to delete the
// copy's PVCs once the copy is gone.
type Withdrawal struct {
	metav1.Preconditions
	Volumes bool `json:"volumes,omitempty"`
}

// Handshake carries the spec that the hub wants the spoke's Seedlet to have.
type Handshake struct {
	// ClusterID is the cluster that the hub expects. If the ManagedCluster now stands for another cluster, that cluster ignores
	// the hub.
	ClusterID string              `json:"clusterID"`
	Spec      seedbed.SeedletSpec `json:"spec"`
	// Survey is set until the hub has a Parcel for each copy on the spoke.
	Survey *Survey `json:"survey,omitempty"`
}

// Survey asks for one page of the Inventory, which lists the copies on the spoke.
type Survey struct {
	// After is the last binding id of the previous page.
	After string `json:"after,omitempty"`
	Page  int    `json:"page,omitempty"`
}

// Receipt is a seedlet's answer to a Parcel.
type Receipt struct {
	// Order identifies the instruction that the seedlet has seen. Done means that the seedlet has carried it out. Otherwise,
	// Cause may say what prevents that.
	Order string            `json:"order"`
	Done  bool              `json:"done,omitempty"`
	Cause *conditions.Cause `json:"obstacle,omitempty"`

	// Arrived means that the copy has existed on the spoke, because of this instruction or an earlier one.
	Arrived bool            `json:"arrived,omitempty"`
	Copy    json.RawMessage `json:"copy,omitempty"`
	// Gone means that nothing of the copy is left on the spoke. If neither Copy nor Gone is set, Remains may say what is left.
	Gone    bool   `json:"gone,omitempty"`
	Remains string `json:"remains,omitempty"`

	ReferenceState transport.ReferenceState `json:"holding,omitempty"`

	Seedlet   *seedbed.Seedlet        `json:"seedlet,omitempty"`
	Inventory []seedbed.ParcelSubject `json:"inventory,omitempty"`
}

// ReadReceipt decodes a Receipt. It returns the zero value for a receipt that is damaged.
func ReadReceipt(encoded string) (receipt Receipt) {
	if json.Unmarshal([]byte(encoded), &receipt) != nil {
		return Receipt{}
	}
	return receipt
}
