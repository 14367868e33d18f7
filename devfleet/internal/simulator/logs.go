package simulator

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// startKubeletAPI answers an API server's calls for logs with one line that says what they are, and refuses the rest.
// A log that is followed ends with its Pod.
func startKubeletAPI(client kubernetes.Interface) *httptest.Server {
	written := time.Now().UTC()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /containerLogs/{namespace}/{pod}/{container}", func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Query().Get("timestamps") == "true" {
			_, _ = fmt.Fprint(w, written.Format(time.RFC3339Nano), " ")
		}
		_, _ = fmt.Fprintf(w, "Container %s of Pod %s is simulated, and so is this log.\n", req.PathValue("container"), req.PathValue("pod"))
		if req.URL.Query().Get("follow") == "true" && http.NewResponseController(w).Flush() == nil {
			_ = wait.PollUntilContextCancel(req.Context(), 250*time.Millisecond, true, func(ctx context.Context) (bool, error) { // any error ends the log too
				ctx, cancel := context.WithTimeout(ctx, callTimeout)
				defer cancel()
				pod, err := client.CoreV1().Pods(req.PathValue("namespace")).Get(ctx, req.PathValue("pod"), metav1.GetOptions{})
				return err == nil && (pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed), err
			})
		}
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "its nodes are simulated, so there is no container to enter. Use the kind backend", http.StatusBadRequest) // with a colon, a client would read it as YAML
	})
	return httptest.NewTLSServer(mux)
}
