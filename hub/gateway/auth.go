package gateway

import (
	"context"
	"net/http"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/authentication/authenticator"
	"k8s.io/apiserver/pkg/authentication/request/headerrequest"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	"k8s.io/apiserver/pkg/endpoints/filters"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/seedbed-dev/seedbed/internal/transport/connection"
)

// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// authConfigMap is the ConfigMap in which the hub's API server publishes how to verify its client certificate, and the headers in
// which it passes the user's identity.
const authConfigMap = "extension-apiserver-authentication"

// withAuth accepts only requests that the hub's API server has proxied. It accepts no bearer tokens, so that no call can bypass
// that server's audit log.
func withAuth(ctx context.Context, config *rest.Config, next http.Handler) (http.Handler, error) {
	hub, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	clientCA, err := dynamiccertificates.NewDynamicCAFromConfigMapController("front-proxy", metav1.NamespaceSystem, authConfigMap, "requestheader-client-ca-file", hub)
	if err != nil {
		return nil, err
	}
	headers := headerrequest.NewRequestHeaderAuthRequestController(authConfigMap, metav1.NamespaceSystem, hub,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers", "requestheader-extra-headers-prefix", "requestheader-allowed-names")
	go clientCA.Run(ctx, 1)
	go headers.Run(ctx, 1)
	type list = headerrequest.StringSliceProviderFunc
	frontProxy := headerrequest.NewDynamicVerifyOptionsSecure(clientCA.VerifyOptions, list(headers.AllowedClientNames),
		list(headers.UsernameHeaders), list(headers.UIDHeaders), list(headers.GroupHeaders), list(headers.ExtraHeaderPrefixes))
	// Reject every request until the CA has been loaded. Without a CA, the library would trust the system's root certificates.
	ifLoaded := authenticator.RequestFunc(func(req *http.Request) (*authenticator.Response, bool, error) {
		if _, loaded := clientCA.VerifyOptions(); !loaded || len(headers.UsernameHeaders()) == 0 {
			return nil, false, nil
		}
		return frontProxy.AuthenticateRequest(req)
	})

	next = filters.WithAuthorization(next, upgradeAuthorizer{hub.AuthorizationV1().SubjectAccessReviews()}, codecs)
	next = filters.WithAuthentication(next, ifLoaded, filters.Unauthorized(codecs), nil, nil)
	return filters.WithRequestInfo(next, &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis")}), nil
}

// upgradeAuthorizer requires the verb create for calls that switch protocols. A WebSocket starts with a GET, for which the hub's
// API server checks only the verb get. Without this check, anyone with read access to everything could exec into every workload.
type upgradeAuthorizer struct {
	reviews authorizationclient.SubjectAccessReviewInterface
}

func (a upgradeAuthorizer) Authorize(ctx context.Context, attributes authorizer.Attributes) (authorizer.Decision, string, error) {
	// The relay checks the credential of a seedlet that attaches.
	if !subresources[attributes.GetSubresource()].upgrades || attributes.GetVerb() == "create" || attributes.GetResource() == "seeds" {
		return authorizer.DecisionAllow, "", nil
	}
	user, extra := attributes.GetUser(), map[string]authorizationv1.ExtraValue{}
	for key, values := range user.GetExtra() {
		extra[key] = values
	}
	ctx, cancel := context.WithTimeout(ctx, connection.CallTimeout)
	defer cancel()
	review, err := a.reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.GetName(), UID: user.GetUID(), Groups: user.GetGroups(), Extra: extra,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "create", Group: attributes.GetAPIGroup(), Version: attributes.GetAPIVersion(), Resource: attributes.GetResource(),
			Subresource: attributes.GetSubresource(), Namespace: attributes.GetNamespace(), Name: attributes.GetName(),
		},
	}}, metav1.CreateOptions{})
	if err != nil || !review.Status.Allowed {
		return authorizer.DecisionDeny, "opening a stream with GET also requires the verb create", err
	}
	return authorizer.DecisionAllow, "", nil
}
