package dashboard

import (
	"encoding/json"
	"net/http"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apiserver/pkg/util/flushwriter"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/cli/gatewayclient"
	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

const logLines = 500

// withGateway calls serve with a gateway client for the workload that the request's path names. It sends any error to the browser
// as plain text.
func (s *server) withGateway(serve func(http.ResponseWriter, *http.Request, *gatewayclient.Client) error) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		kind := workload.KindNamed(req.PathValue("kind"))
		if kind == nil {
			http.NotFound(w, req)
			return
		}
		gateway, err := gatewayclient.New(s.Config, kind, client.ObjectKey{Namespace: req.PathValue("namespace"), Name: req.PathValue("name")})
		if err == nil {
			err = serve(w, req, gateway)
		}
		if err != nil && req.Context().Err() == nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	}
}

func serveContainers(w http.ResponseWriter, req *http.Request, gateway *gatewayclient.Client) error {
	pods, err := gateway.Pods(req.Context())
	if err != nil {
		return err
	}
	names := []string{}
	for i := range pods {
		for _, container := range podaccess.Containers(&pods[i]) {
			names = append(names, pods[i].Name+"/"+container.Name)
		}
	}
	w.Header().Set("Content-Type", "application/json")
	return json.NewEncoder(w).Encode(names)
}

func serveLog(w http.ResponseWriter, req *http.Request, gateway *gatewayclient.Client) error {
	gateway.Selection.Pod, gateway.Selection.Container, _ = strings.Cut(req.URL.Query().Get("of"), "/")
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	return gateway.Log(req.Context(), corev1.PodLogOptions{Follow: true, TailLines: new(int64(logLines))}, text.Inert(flushwriter.Wrap(w)))
}
