// Package kind manages kind clusters by running the programs kind and docker. It reaches a node only through Docker, because on
// macOS the host has no route to the node's address.
package kind

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
	"github.com/seedbed-dev/seedbed/internal/faultproxy"
)

// A node's API server listens on APIPort. The fault proxy in front of the API server listens on ProxyPort, and as the seedlet's HTTP
// proxy on HubProxyPort.
const (
	HubProxyPort = "16444"
	APIPort      = "6443"
	ProxyPort    = "16443"
)

// Cluster is the name of a kind cluster.
type Cluster string

// Check returns an error if docker, kind, the Docker daemon or one of the images is missing. It lets a start fail before any
// cluster is created.
func Check(ctx context.Context, image string, others []string) error {
	for _, program := range []string{"docker", "kind"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("the kind backend needs %s: %w", program, err)
		}
	}
	if _, err := run(ctx, "docker", "version"); err != nil {
		return fmt.Errorf("the kind backend needs a Docker daemon: %w", err)
	}
	if _, err := run(ctx, "docker", "image", "inspect", "--", image); err != nil {
		return fmt.Errorf(`the image %s is not in Docker: build it with "make image", or pull it`, image)
	}
	for _, other := range others {
		if _, err := run(ctx, "docker", "image", "inspect", "--", other); err != nil {
			return fmt.Errorf("the image %s is not in Docker: build or pull it first", other)
		}
	}
	return nil
}

// Create creates the cluster with the given number of nodes, and writes its kubeconfig. The environment variables
// SEEDBED_KIND_NODE_IMAGE and SEEDBED_KIND_CONFIG replace kind's default node image and config.
func (c Cluster) Create(ctx context.Context, kubeconfig string, nodes int, published []PublishedPort) error {
	config, err := configWithNodes(os.Getenv("SEEDBED_KIND_CONFIG"), nodes, published)
	if err != nil {
		return err
	}
	args := []string{"create", "cluster", "--name", string(c), "--kubeconfig", kubeconfig, "--wait", "3m", "--config", "-"}
	if image := os.Getenv("SEEDBED_KIND_NODE_IMAGE"); image != "" {
		args = append(args, "--image", image)
	}
	_, err = process.Run(ctx, bytes.NewReader(config), "kind", args...)
	return err
}

// Delete deletes the cluster. kind also edits the given kubeconfig, so do not pass the user's own.
func (c Cluster) Delete(ctx context.Context, kubeconfig string) error {
	_, err := run(ctx, "kind", "delete", "cluster", "--name", string(c), "--kubeconfig", kubeconfig)
	return err
}

// Load copies images to the cluster's nodes.
func (c Cluster) Load(ctx context.Context, images ...string) error {
	_, err := run(ctx, "kind", append([]string{"load", "docker-image", "--name", string(c), "--"}, images...)...)
	return err
}

// ControlPlane returns the name of the node that runs the API server. A node's container has the same name as the node.
func (c Cluster) ControlPlane() string { return string(c) + "-control-plane" }

// IP returns the address at which other nodes and their Pods reach the control plane's node.
func (c Cluster) IP(ctx context.Context) (string, error) {
	return run(ctx, "docker", "inspect", "--format", "{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}", c.ControlPlane())
}

// StartProxy runs a fault proxy in front of the cluster's API server. The proxy listens on the node's own address, because the
// API server's certificate is valid for that address. The proxy also carries what the seedlet dials at the hub.
func (c Cluster) StartProxy(ctx context.Context, image string, hub Cluster, hubIP string) (proxy *faultproxy.Remote, stop func() error, err error) {
	command := exec.CommandContext(context.WithoutCancel(ctx), "docker", "run", "--rm", "--interactive", "--network", "container:"+c.ControlPlane(),
		image, "fault-proxy", ":"+ProxyPort, "127.0.0.1:"+APIPort, ":"+HubProxyPort, hubIP, hub.ControlPlane())
	var stderr strings.Builder
	command.Stderr = &stderr
	in, err := command.StdinPipe()
	if err != nil {
		return nil, nil, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	if err := command.Start(); err != nil {
		return nil, nil, err
	}
	stop = func() error { return errors.Join(in.Close(), command.Wait()) }
	proxy = faultproxy.NewRemote(in, out)
	if err := proxy.Set(faultproxy.Fault{}); err != nil {
		return nil, nil, fmt.Errorf("start the fault proxy: %w: %s", errors.Join(err, stop()), &stderr)
	}
	return proxy, stop, nil
}

// WriteFile writes a file on the node, and returns the path under which RunImage sees it.
func (c Cluster) WriteFile(ctx context.Context, name string, data []byte) (string, error) {
	path := "/var/" + name // kind makes /var a volume, which another container can share.
	_, err := process.Run(ctx, bytes.NewReader(data), "docker", "exec", "--interactive", c.ControlPlane(), "tee", path)
	return path, err
}

// RunImage runs a container in the node's network and with the node's volumes, and waits until it exits.
func (c Cluster) RunImage(ctx context.Context, image string, args ...string) error {
	_, err := run(ctx, "docker", append([]string{"run", "--rm", "--network", "container:" + c.ControlPlane(), "--volumes-from", c.ControlPlane() + ":ro", image}, args...)...)
	return err
}

func run(ctx context.Context, program string, args ...string) (string, error) {
	return process.Run(ctx, nil, program, args...)
}
