package gateway

import (
	"fmt"
	"maps"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/relay"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

var codecs = clientgoscheme.Codecs.WithoutConversion()

// subresource describes one subresource that the gateway serves for workloads.
type subresource struct {
	// kind and verbs are published in API discovery.
	kind  string
	verbs metav1.Verbs
	// needsRunning means that the workload must be running. upgrades means that the call switches protocols.
	needsRunning, upgrades bool
	// uses, if set, reports whether a request wakes a Sandbox, and keeps it awake.
	uses func(*http.Request) bool
	// onlyFor, if set, is the one workload kind that has the subresource.
	onlyFor workload.Kind
	serve   func(*Gateway, *call) error
}

var subresources = map[string]subresource{
	seedbed.AccessExec:        {kind: "PodExecOptions", verbs: metav1.Verbs{"create", "get"}, needsRunning: true, upgrades: true, uses: always, serve: (*Gateway).exec},
	seedbed.AccessAttach:      {kind: "PodAttachOptions", verbs: metav1.Verbs{"create", "get"}, needsRunning: true, upgrades: true, uses: always, serve: (*Gateway).exec},
	seedbed.AccessPortForward: {kind: "PodPortForwardOptions", verbs: metav1.Verbs{"create", "get"}, needsRunning: true, upgrades: true, uses: unlessForLink, serve: (*Gateway).portForward},
	seedbed.AccessProxy:       {kind: "PodProxyOptions", verbs: metav1.Verbs{"create", "delete", "get", "patch", "update"}, needsRunning: true, uses: always, serve: (*Gateway).proxy},
	seedbed.AccessLog:         {kind: "Pod", verbs: metav1.Verbs{"get"}, serve: withPods((*call).log)},
	seedbed.AccessPods:        {kind: "PodList", verbs: metav1.Verbs{"get"}, serve: withPods((*call).listPods)},
	seedbed.AccessEvents:      {kind: "EventList", verbs: metav1.Verbs{"get"}, serve: withPods((*call).listEvents)},
	seedbed.AccessURL:         {kind: "PortURL", verbs: metav1.Verbs{"create"}, onlyFor: workload.Sandboxes, serve: (*Gateway).issueURL},
}

func (g *Gateway) routes() http.Handler {
	mux, root := http.NewServeMux(), "/apis/"+seedbed.AccessGroupVersion.String()
	discovery := &metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: seedbed.AccessGroupVersion.String()}
	for _, kind := range workload.Kinds() {
		for _, name := range slices.Sorted(maps.Keys(subresources)) {
			sub, path := subresources[name], root+"/namespaces/{namespace}/"+kind.Resource()+"/{name}/"+name
			if sub.onlyFor != nil && sub.onlyFor != kind {
				continue
			}
			discovery.APIResources = append(discovery.APIResources, metav1.APIResource{Name: kind.Resource() + "/" + name, Namespaced: true, Kind: sub.kind, Verbs: sub.verbs})
			handler := handlerFunc(func(w http.ResponseWriter, req *http.Request) error {
				key := client.ObjectKey{Namespace: req.PathValue("namespace"), Name: req.PathValue("name")}
				return g.serve(&call{w: w, req: req, kind: kind, key: key, subresource: name}, sub)
			})
			switch {
			case name == seedbed.AccessProxy:
				mux.Handle(path+"/{port}", handler)
				mux.Handle(path+"/{port}/{path...}", handler)
			case name == seedbed.AccessURL:
				mux.Handle("POST "+path, handler)
			case sub.upgrades:
				mux.Handle("POST "+path, handler)
				fallthrough
			default:
				mux.Handle("GET "+path, handler)
			}
		}
	}
	discovery.APIResources = append(discovery.APIResources, metav1.APIResource{Name: "seeds/" + seedbed.AccessCopies, Kind: "List", Verbs: metav1.Verbs{"get"}})
	mux.Handle("GET "+root+"/seeds/{name}/"+seedbed.AccessCopies, handlerFunc(g.listCopies))
	discovery.APIResources = append(discovery.APIResources, metav1.APIResource{Name: "seeds/" + seedbed.AccessAttach, Kind: "Status", Verbs: metav1.Verbs{"get"}})
	mux.HandleFunc(relay.AttachPattern, g.Relay.Attach)
	mux.HandleFunc("GET "+root, func(w http.ResponseWriter, _ *http.Request) {
		responsewriters.WriteRawJSON(http.StatusOK, discovery, w)
	})
	mux.Handle("/", handlerFunc(func(http.ResponseWriter, *http.Request) error {
		return statusError(http.StatusNotFound, "the gateway serves %s/namespaces/NAMESPACE/KINDS/NAME/ followed by exec, attach, portforward, log, pods, events, url or proxy/PORT/PATH", root)
	}))
	return mux
}

// statusError returns an API error whose message is clipped and safe to print, since it may quote a spoke.
func statusError(code int32, format string, args ...any) error {
	err := apierrors.NewGenericServerResponse(int(code), "", schema.GroupResource{}, "", "", 0, false)
	err.ErrStatus.Message = text.Printable(text.Message(fmt.Sprintf(format, args...)))
	return err
}

// handlerFunc is an http.Handler that can return an error.
type handlerFunc func(http.ResponseWriter, *http.Request) error

// ServeHTTP writes an error as a Status in JSON, regardless of the Accept header, because browsers and WebSocket clients ask for
// neither JSON nor Protobuf.
func (f handlerFunc) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	if err := f(w, req); err != nil {
		failure := responsewriters.ErrorToAPIStatus(err)
		responsewriters.WriteRawJSON(int(failure.Code), failure, w)
	}
}
