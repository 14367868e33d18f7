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

// authentication is the ConfigMap in which an API server says how it proves itself, and names its users.
const authentication = "extension-apiserver-authentication"

// guard admits only what the hub's own API server passes on. It takes no token, so no call gets past that server's audit.
func guard(ctx context.Context, config *rest.Config, next http.Handler) (http.Handler, error) {
	hub, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	authority, err := dynamiccertificates.NewDynamicCAFromConfigMapController("front-proxy", metav1.NamespaceSystem, authentication, "requestheader-client-ca-file", hub)
	if err != nil {
		return nil, err
	}
	headers := headerrequest.NewRequestHeaderAuthRequestController(authentication, metav1.NamespaceSystem, hub,
		"requestheader-username-headers", "requestheader-uid-headers", "requestheader-group-headers", "requestheader-extra-headers-prefix", "requestheader-allowed-names")
	go authority.Run(ctx, 1)
	go headers.Run(ctx, 1)
	type list = headerrequest.StringSliceProviderFunc
	frontProxy := headerrequest.NewDynamicVerifyOptionsSecure(authority.VerifyOptions, list(headers.AllowedClientNames),
		list(headers.UsernameHeaders), list(headers.UIDHeaders), list(headers.GroupHeaders), list(headers.ExtraHeaderPrefixes))
	// With no authority to go by, the library would trust the system's.
	known := authenticator.RequestFunc(func(req *http.Request) (*authenticator.Response, bool, error) {
		if _, loaded := authority.VerifyOptions(); !loaded || len(headers.UsernameHeaders()) == 0 {
			return nil, false, nil
		}
		return frontProxy.AuthenticateRequest(req)
	})

	next = filters.WithAuthorization(next, rights{hub.AuthorizationV1().SubjectAccessReviews()}, codecs)
	next = filters.WithAuthentication(next, known, filters.Unauthorized(codecs), nil, nil)
	return filters.WithRequestInfo(next, &request.RequestInfoFactory{APIPrefixes: sets.NewString("apis")}), nil
}

// rights asks what the hub's API server has not. A WebSocket starts with a GET, so
// that server lets anyone who may read everything into every workload.
type rights struct {
	reviews authorizationclient.SubjectAccessReviewInterface
}

func (r rights) Authorize(ctx context.Context, asked authorizer.Attributes) (authorizer.Decision, string, error) {
	if !subresources[asked.GetSubresource()].switches || asked.GetVerb() == "create" {
		return authorizer.DecisionAllow, "", nil
	}
	user, extra := asked.GetUser(), map[string]authorizationv1.ExtraValue{}
	for key, values := range user.GetExtra() {
		extra[key] = values
	}
	ctx, cancel := context.WithTimeout(ctx, connection.CallTimeout)
	defer cancel()
	review, err := r.reviews.Create(ctx, &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user.GetName(), UID: user.GetUID(), Groups: user.GetGroups(), Extra: extra,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Verb: "create", Group: asked.GetAPIGroup(), Version: asked.GetAPIVersion(), Resource: asked.GetResource(),
			Subresource: asked.GetSubresource(), Namespace: asked.GetNamespace(), Name: asked.GetName(),
		},
	}}, metav1.CreateOptions{})
	if err != nil || !review.Status.Allowed {
		return authorizer.DecisionDeny, "that also needs the verb create", err
	}
	return authorizer.DecisionAllow, "", nil
}
