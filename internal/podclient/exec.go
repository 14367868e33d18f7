package podclient

import (
	"context"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Exec runs a command in a container, and discards its standard error. If the exit code is not 0, the error is an exec.ExitError of client-go.
func Exec(ctx context.Context, config *rest.Config, pod client.ObjectKey, container string, command []string, stdout io.Writer) error {
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	url := core.RESTClient().Get().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(&corev1.PodExecOptions{Container: container, Command: command, Stdout: true, Stderr: true}, scheme.ParameterCodec).URL()
	// SPDY would report a broken connection as the command's success. Kubernetes serves WebSockets by default since 1.30.
	executor, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, url.String())
	if err != nil {
		return err
	}
	return executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: stdout, Stderr: io.Discard})
}
