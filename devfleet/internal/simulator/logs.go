package simulator

import (
	"fmt"
	"net/http"
	"net/http/httptest"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
)

// startKubeletAPI answers an API server's calls for logs with one line that says what they are, and refuses the rest.
func startKubeletAPI() *httptest.Server {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, req *http.Request) {
		_, _ = fmt.Fprintf(w, "Container %s of Pod %s is simulated, and so is this log.\n", req.PathValue("container"), req.PathValue("pod"))
		if req.URL.Query().Get("follow") == "true" && http.NewResponseController(w).Flush() == nil {
			<-req.Context().Done()
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		const message = "its nodes are simulated, so there is no container to enter: use the kind backend"
		responsewriters.WriteRawJSON(http.StatusBadRequest, responsewriters.ErrorToAPIStatus(apierrors.NewBadRequest(message)), w)
	})
	return httptest.NewTLSServer(mux)
}
