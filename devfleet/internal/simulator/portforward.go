package simulator

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/portforward"
	"k8s.io/client-go/kubernetes"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// PortsAnnotation on a Pod says which ports of this machine's loopback interface stand for the Pod's. Package devfleet documents it.
const PortsAnnotation = "devfleet.seedbed.dev/ports"

// StandInPod returns a Pod whose port leads to the same port of this machine. The Pod finishes at once, and meets the Pod security level
// restricted.
func StandInPod(cluster string, key types.NamespacedName, port uint16) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: key.Namespace, Name: key.Name, Annotations: map[string]string{PortsAnnotation: fmt.Sprintf("%d=%[1]d", port), ExitCodeAnnotation: "0"},
		},
		Spec: corev1.PodSpec{
			NodeName: nodeName(cluster, 0), RestartPolicy: corev1.RestartPolicyNever,
			Containers: []corev1.Container{{Name: "simulated", Image: "simulated", SecurityContext: &corev1.SecurityContext{
				RunAsNonRoot: new(true), AllowPrivilegeEscalation: new(false), Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
				SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
			}}},
		},
	}
}

// servePortForward serves the kubelet's port-forward. It connects only to the ports in the Pod's PortsAnnotation.
func servePortForward(client kubernetes.Interface, w http.ResponseWriter, req *http.Request) {
	pod, err := client.CoreV1().Pods(req.PathValue("namespace")).Get(req.Context(), req.PathValue("pod"), metav1.GetOptions{})
	if err != nil {
		http.Error(w, "the Pod does not exist", http.StatusNotFound)
		return
	}
	if _, err := httpstream.Handshake(req, w, []string{portforward.PortForwardV1Name}); err != nil {
		return
	}
	// A client opens an error stream and then a data stream for each connection.
	var errorStreams sync.Map
	session := spdy.NewResponseUpgrader().UpgradeResponse(w, req, func(stream httpstream.Stream, replySent <-chan struct{}) error {
		id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
			errorStreams.Store(id, stream)
		} else if failures, found := errorStreams.LoadAndDelete(id); found {
			go func() {
				<-replySent
				forward(req, pod, stream, failures.(httpstream.Stream))
			}()
		}
		return nil
	})
	if session != nil {
		<-session.CloseChan()
		_ = session.Close()
	}
}

func forward(req *http.Request, pod *corev1.Pod, data, failures httpstream.Stream) {
	defer func() { _, _ = failures.Close(), data.Close() }()
	for _, entry := range text.List(pod.Annotations[PortsAnnotation]) {
		local, listed := strings.CutPrefix(entry, data.Headers().Get(corev1.PortHeader)+"=")
		if !listed {
			continue
		}
		conn, err := (&net.Dialer{Timeout: callTimeout}).DialContext(req.Context(), "tcp", net.JoinHostPort(loopback, local))
		if err == nil && link.Splice(req.Context(), data, data, conn) == nil {
			return
		}
	}
	_, _ = io.WriteString(failures, "the Pod is simulated, and nothing listens on this port")
}
