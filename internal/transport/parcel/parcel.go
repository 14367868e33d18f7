// Package parcel is what the hub and a seedlet say to each other through Open Cluster Management.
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

// The kinds of subject, beside workloads and what they refer to.
const (
	KindSeedlet   = "Seedlet"
	KindNamespace = "Namespace"
)

// PageSize is the most copies in one Inventory.
const PageSize = 200

// OfSeedlet is the subject whose content is a Meeting.
var OfSeedlet = seedbed.ParcelSubject{Kind: KindSeedlet}

// OfNamespace is the subject whose content is a Namespace that bears its terms.
func OfNamespace(name string) seedbed.ParcelSubject {
	return seedbed.ParcelSubject{Kind: KindNamespace, Namespace: name}
}

// OfCopy is the subject whose content is a copy or, to withdraw it, a Withdrawal.
func OfCopy(ref transport.Ref) seedbed.ParcelSubject {
	return seedbed.ParcelSubject{Kind: ref.Kind.Name(), Namespace: ref.Key.Namespace, Name: ref.Key.Name, BindingID: ref.Binding.ID}
}

// OfReference is the subject whose content is that object, or nothing. All who refer to it share it.
func OfReference(namespace string, name seedbed.Reference) seedbed.ParcelSubject {
	return seedbed.ParcelSubject{Kind: name.Kind, Namespace: namespace, Name: name.Name}
}

// Name is that of a subject's Parcel, and of the ManifestWork that carries it.
func Name(subject seedbed.ParcelSubject) string {
	return "seedbed-" + strings.ToLower(subject.Kind) + "-" + digest.Of(subject)
}

// Withdrawal orders the deletion of a copy that meets the Preconditions or, once that is gone, of its volume claims.
type Withdrawal struct {
	metav1.Preconditions
	Volumes bool `json:"volumes,omitempty"`
}

// Handshake is the hub's side of the Seedlet.
type Handshake struct {
	// ClusterID keeps a ManagedCluster that now stands for another cluster from being served.
	ClusterID string              `json:"clusterID"`
	Spec      seedbed.SeedletSpec `json:"spec"`
	// Survey is set until the hub has a Parcel for each copy on the spoke.
	Survey *Survey `json:"survey,omitempty"`
}

// Survey asks for one page of the Inventory.
type Survey struct {
	// After is the last binding id of the page before.
	After string `json:"after,omitempty"`
	Page  int    `json:"page,omitempty"`
}

// Receipt is a seedlet's answer.
type Receipt struct {
	// Order is the one that the seedlet has seen. It is Done, or else may have met an Obstacle.
	Order    string            `json:"order"`
	Done     bool              `json:"done,omitempty"`
	Obstacle *conditions.Cause `json:"obstacle,omitempty"`

	// Arrived means that the copy has been there, under this order or an earlier one.
	Arrived bool            `json:"arrived,omitempty"`
	Copy    json.RawMessage `json:"copy,omitempty"`
	// Gone means that nothing of the copy is there. With neither, Remains may say what is.
	Gone    bool   `json:"gone,omitempty"`
	Remains string `json:"remains,omitempty"`

	Holding transport.Holding `json:"holding,omitempty"`

	Seedlet   *seedbed.Seedlet        `json:"seedlet,omitempty"`
	Inventory []seedbed.ParcelSubject `json:"inventory,omitempty"`
}

// ReadReceipt takes a damaged one for none.
func ReadReceipt(encoded string) (receipt Receipt) {
	if json.Unmarshal([]byte(encoded), &receipt) != nil {
		return Receipt{}
	}
	return receipt
}
