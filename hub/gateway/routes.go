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

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

var codecs = clientgoscheme.Codecs.WithoutConversion()

// subresource is one way into a workload.
type subresource struct {
	// kind and verbs are for discovery.
	kind  string
	verbs metav1.Verbs
	// enters means that the workload must be running, and switches that the call switches protocols.
	enters, switches bool
	serve            func(*call) error
}

var subresources = map[string]subresource{
	seedbed.AccessExec:        {kind: "PodExecOptions", verbs: metav1.Verbs{"create", "get"}, enters: true, switches: true, serve: (*call).exec},
	seedbed.AccessAttach:      {kind: "PodAttachOptions", verbs: metav1.Verbs{"create", "get"}, enters: true, switches: true, serve: (*call).exec},
	seedbed.AccessPortForward: {kind: "PodPortForwardOptions", verbs: metav1.Verbs{"create", "get"}, enters: true, switches: true, serve: (*call).portForward},
	seedbed.AccessProxy:       {kind: "PodProxyOptions", verbs: metav1.Verbs{"create", "delete", "get", "patch", "update"}, enters: true, serve: (*call).proxy},
	seedbed.AccessLog:         {kind: "Pod", verbs: metav1.Verbs{"get"}, serve: (*call).log},
	seedbed.AccessPods:        {kind: "PodList", verbs: metav1.Verbs{"get"}, serve: (*call).listPods},
	seedbed.AccessEvents:      {kind: "EventList", verbs: metav1.Verbs{"get"}, serve: (*call).listEvents},
}

func (g *Gateway) routes() http.Handler {
	mux, root := http.NewServeMux(), "/apis/"+seedbed.AccessGroupVersion.String()
	discovery := &metav1.APIResourceList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"}, GroupVersion: seedbed.AccessGroupVersion.String()}
	for _, kind := range workload.Kinds() {
		for _, name := range slices.Sorted(maps.Keys(subresources)) {
			sub, path := subresources[name], root+"/namespaces/{namespace}/"+kind.Resource()+"/{name}/"+name
			discovery.APIResources = append(discovery.APIResources, metav1.APIResource{Name: kind.Resource() + "/" + name, Namespaced: true, Kind: sub.kind, Verbs: sub.verbs})
			handler := http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				if err := g.serve(&call{w: w, req: req, kind: kind, subresource: name}, sub); err != nil {
					fail(w, err)
				}
			})
			switch {
			case name == seedbed.AccessProxy:
				mux.Handle(path+"/{port}", handler)
				mux.Handle(path+"/{port}/{path...}", handler)
			case sub.switches:
				mux.Handle("POST "+path, handler)
				fallthrough
			default:
				mux.Handle("GET "+path, handler)
			}
		}
	}
	discovery.APIResources = append(discovery.APIResources, metav1.APIResource{Name: "seeds/" + seedbed.AccessCopies, Kind: "List", Verbs: metav1.Verbs{"get"}})
	mux.HandleFunc("GET "+root+"/seeds/{name}/"+seedbed.AccessCopies, func(w http.ResponseWriter, req *http.Request) {
		if err := g.listCopies(w, req); err != nil {
			fail(w, err)
		}
	})
	mux.HandleFunc("GET "+root, func(w http.ResponseWriter, _ *http.Request) {
		responsewriters.WriteRawJSON(http.StatusOK, discovery, w)
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		fail(w, status(http.StatusNotFound, "the gateway serves %s/namespaces/NAMESPACE/KINDS/NAME/ with exec, attach, portforward, log, pods, events or proxy/PORT/PATH", root))
	})
	return mux
}

func status(code int32, format string, args ...any) error {
	err := apierrors.NewGenericServerResponse(int(code), "", schema.GroupResource{}, "", "", 0, false)
	err.ErrStatus.Message = text.Printable(text.Message(fmt.Sprintf(format, args...)))
	return err
}

// fail answers in JSON whatever was asked for, as a browser or a WebSocket asks for neither that nor Protobuf.
func fail(w http.ResponseWriter, err error) {
	failure := responsewriters.ErrorToAPIStatus(err)
	responsewriters.WriteRawJSON(int(failure.Code), failure, w)
}
