package link

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
)

// AttachPath returns the path that a Seed's seedlet dials, both on the hub's API server and at the link's own address. The
// subresource is named attach because an API server ends a request after a minute, unless its subresource is one of a fixed few.
func AttachPath(seed string) string {
	return "/apis/" + seedbed.AccessGroupVersion.String() + "/seeds/" + seed + "/" + seedbed.AccessAttach
}

// Hello is what a seedlet says about itself when it dials.
type Hello struct {
	Kind Kind
	// Token is the secret part of the link credential. It has a header of its own, because an API server removes the header
	// Authorization before it passes a request on.
	Token string
	// ClusterID is the UID of the spoke's kube-system namespace.
	ClusterID string
}

const kindHeader, tokenHeader, clusterHeader = "Seedbed-Link-Kind", "Seedbed-Link-Token", "Seedbed-Cluster-Id"

// Header returns the headers that carry the Hello.
func (h Hello) Header() http.Header {
	return http.Header{kindHeader: {string(h.Kind)}, tokenHeader: {h.Token}, clusterHeader: {h.ClusterID}}
}

// HelloOf reads the Hello from a request.
func HelloOf(req *http.Request) Hello {
	return Hello{Kind: Kind(req.Header.Get(kindHeader)), Token: req.Header.Get(tokenHeader), ClusterID: req.Header.Get(clusterHeader)}
}

// RefusalStatus returns the Status with which a relay refuses a link.
func RefusalStatus(cause *conditions.Cause) *metav1.Status {
	return &metav1.Status{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status:   metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReason(cause.Reason), Message: cause.Message,
	}
}

// RefusalOf returns the cause if the error of a dial is a refusal by a relay, and not by something on the way to it.
func RefusalOf(err error) (conditions.Cause, bool) {
	reason := string(apierrors.ReasonForError(err))
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && (reason == seedbed.ReasonLinkCredentialRejected || reason == seedbed.ReasonOtherCluster) {
		return conditions.False(reason, "%s", status.ErrStatus.Message), true
	}
	return conditions.Cause{}, false
}
