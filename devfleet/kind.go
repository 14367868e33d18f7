package devfleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet/internal/kind"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// kindNameFile is the file in a cluster's state directory that holds the name of its kind cluster. Clean reads it.
const kindNameFile = "kind-cluster"

func (f *Fleet) startKind(ctx context.Context) error {
	image := cmp.Or(f.options.Image, "seedbed:"+version.Current)
	if err := kind.Check(ctx, image, f.options.LoadImages); err != nil {
		return err
	}
	f.reportProgress("Creating kind clusters for a hub and %d spoke(s). Their nodes and containers are real.", len(f.spokes))
	err := forEachCluster(ctx, f.Clusters(), func(ctx context.Context, cluster *Cluster) error { return f.startKindCluster(ctx, cluster, image) })
	if err == nil {
		err = forEachCluster(ctx, f.spokes, func(ctx context.Context, spoke *Cluster) error { return f.startKindProxy(ctx, spoke, image) })
	}
	if err != nil || f.options.Bare {
		return err
	}

	f.reportProgress("Installing the hub and the seedlets from their charts, with the image %s.", image)
	// The install and join commands run from the image, in the network of the hub's node. So this machine needs neither a
	// seedbed program nor a route to the nodes.
	hubKubeconfig, err := f.copyKubeconfigToHubNode(ctx, f.hub)
	if err != nil {
		return err
	}
	if err := f.hub.kindCluster.RunImage(ctx, image, "install", "--kubeconfig", hubKubeconfig, "--image", image, "--set", f.edgeValues()); err != nil {
		return err
	}
	if f.options.Edge {
		f.hub.edge = &kindEdge{cluster: f.hub}
	}
	return forEachCluster(ctx, f.spokes, func(ctx context.Context, spoke *Cluster) error {
		spokeKubeconfig, err := f.copyKubeconfigToHubNode(ctx, spoke)
		if err != nil {
			return err
		}
		if err := f.hub.kindCluster.RunImage(ctx, image, append(f.joinArgs(spoke, hubKubeconfig, spokeKubeconfig, "kind"), "--image", image)...); err != nil {
			return err
		}
		return f.awaitNetworkProbe(ctx, spoke)
	})
}

// awaitNetworkProbe waits until the hub knows whether a spoke enforces NetworkPolicy, because the edge places nothing there before.
func (f *Fleet) awaitNetworkProbe(ctx context.Context, spoke *Cluster) error {
	seed := &seedbed.Seed{}
	err := wait.PollUntilContextTimeout(ctx, 250*time.Millisecond, 3*time.Minute, true, func(ctx context.Context) (bool, error) {
		err := f.hub.Client.Get(ctx, client.ObjectKey{Name: spoke.Name}, seed)
		return seed.Status.Capabilities.NetworkPolicy != "", err
	})
	if err != nil {
		return fmt.Errorf("wait for the probe of the network plugin of %s, whose Seedlet has the cause: %w", spoke.Name, err)
	}
	return nil
}

// copyKubeconfigToHubNode writes a kubeconfig for the cluster's InternalServer to the hub's node, and returns its path there.
func (f *Fleet) copyKubeconfigToHubNode(ctx context.Context, cluster *Cluster) (string, error) {
	data, err := kubeconfig.Encode(cluster.Name,
		clientcmdapi.AuthInfo{ClientCertificateData: cluster.Config.CertData, ClientKeyData: cluster.Config.KeyData},
		clientcmdapi.Cluster{Server: cluster.InternalServer, CertificateAuthorityData: cluster.Config.CAData})
	if err != nil {
		return "", err
	}
	return f.hub.kindCluster.WriteFile(ctx, cluster.Name+".kubeconfig", data)
}

func (f *Fleet) startKindCluster(ctx context.Context, cluster *Cluster, image string) (err error) {
	// The name includes a digest of the fleet's directory, so that two fleets can share a Docker daemon.
	digest := sha256.Sum256([]byte(f.options.Dir))
	kindCluster := kind.Cluster(fmt.Sprintf("seedbed-%x-%s", digest[:3], cluster.Name))
	if err := os.WriteFile(filepath.Join(cluster.stateDir, kindNameFile), []byte(kindCluster), 0o600); err != nil {
		return err
	}
	var published []kind.PublishedPort
	if cluster == f.hub && f.options.Edge {
		published = append(published, kind.PublishedPort{ContainerPort: edgeNodePort, HostPort: netip.MustParseAddrPort(f.edgeAddress).Port(), ListenAddress: "127.0.0.1"})
	}
	if err := kindCluster.Create(ctx, cluster.Kubeconfig, f.options.Nodes[cluster.Name], published); err != nil {
		return err
	}
	if err := cluster.connectByKubeconfig(); err != nil {
		return err
	}
	cluster.kindCluster = kindCluster
	cluster.daemon = &kindDaemon{cluster: cluster}
	f.onStop(func() error { return cluster.saveLogs(context.WithoutCancel(ctx), f.logDir()) })
	// In a cluster with workers, kind keeps Pods off the control plane's node.
	if err := cluster.removeControlPlaneTaint(ctx); err != nil {
		return err
	}
	if err := kindCluster.Load(ctx, append([]string{image}, f.options.LoadImages...)...); err != nil {
		return err
	}

	if cluster.nodeIP, err = kindCluster.IP(ctx); cluster == f.hub {
		cluster.InternalServer = "https://" + net.JoinHostPort(cluster.nodeIP, kind.APIPort)
	}
	return err
}

func (f *Fleet) startKindProxy(ctx context.Context, spoke *Cluster, image string) error {
	proxy, stop, err := spoke.kindCluster.StartProxy(ctx, image, f.hub.kindCluster, f.hub.nodeIP)
	if err != nil {
		return err
	}
	f.onStop(stop)
	spoke.proxy = proxy
	spoke.InternalServer, spoke.HubProxy = "https://"+net.JoinHostPort(spoke.nodeIP, kind.ProxyPort), "http://"+net.JoinHostPort(spoke.nodeIP, kind.HubProxyPort)
	return nil
}

func (c *Cluster) removeControlPlaneTaint(ctx context.Context) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node := &corev1.Node{}
		if err := c.Client.Get(ctx, client.ObjectKey{Name: c.kindCluster.ControlPlane()}, node); err != nil {
			return err
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == "node-role.kubernetes.io/control-plane" })
		return c.Client.Update(ctx, node)
	})
}

// StopNode kills every process of one of the cluster's nodes at once, as a power cut would. The node must be one of the workers
// that [Options.Nodes] adds, so StopNode requires the [Kind] backend.
func (c *Cluster) StopNode(ctx context.Context, name string) error {
	return c.kindCluster.StopNode(ctx, name)
}

// StartNode starts a node that [Cluster.StopNode] has stopped. It does not wait until the node is ready.
func (c *Cluster) StartNode(ctx context.Context, name string) error {
	return c.kindCluster.StartNode(ctx, name)
}

// LoadImages copies images from the local Docker daemon to every node of the fleet. It requires the [Kind] backend.
func (f *Fleet) LoadImages(ctx context.Context, images ...string) error {
	if f.options.Backend != Kind {
		return errors.New("only the kind backend runs images")
	}
	return forEachCluster(ctx, f.Clusters(), func(ctx context.Context, cluster *Cluster) error { return cluster.kindCluster.Load(ctx, images...) })
}

// deleteKindCluster deletes the kind cluster that is named in a cluster's state directory, if there is one.
func deleteKindCluster(stateDir string) error {
	name, err := os.ReadFile(filepath.Join(stateDir, kindNameFile))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return kind.Cluster(name).Delete(context.Background(), filepath.Join(stateDir, "unused.kubeconfig"))
}

// kindDaemon kills and restarts the hub or the seedlet of a kind cluster, by scaling its Deployment.
type kindDaemon struct {
	cluster *Cluster
	// replicas remembers the Deployment's size while it is scaled to zero.
	replicas int32
	// extraFlagCount is the number of flags that the last start appended to the container's arguments.
	extraFlagCount int
}

func (p *kindDaemon) kill(ctx context.Context) error {
	// SIGSTOP comes first, so that the processes can neither shut down cleanly nor be restarted before their Pods are deleted.
	if err := p.cluster.kindCluster.Signal(ctx, "STOP", p.cluster.daemonCommand()); err != nil {
		return err
	}
	deployment, err := p.patchDeployment(ctx, func(d *appsv1.Deployment) {
		p.replicas = max(p.replicas, *d.Spec.Replicas)
		d.Spec.Replicas = new(int32(0))
	})
	if err != nil {
		return err
	}
	c, namespace := p.cluster.Client, client.InNamespace(deployment.Namespace)
	err = wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		pods := &corev1.PodList{}
		if err := c.List(ctx, pods, namespace, p.cluster.chartLabels()); err != nil || len(pods.Items) == 0 {
			return true, err
		}
		if slices.ContainsFunc(pods.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp == nil }) {
			return false, nil
		}
		return false, p.cluster.kindCluster.Signal(ctx, "KILL", p.cluster.daemonCommand())
	})
	if err != nil {
		return err
	}
	// The killed leader cannot release its Lease. Releasing it here saves the next Pod from waiting until the Lease expires.
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: deployment.Namespace, Name: p.cluster.chartName()}}
	return client.IgnoreNotFound(c.Patch(ctx, lease, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"holderIdentity":""}}`))))
}

func (p *kindDaemon) start(ctx context.Context, flags []string) error {
	if _, err := p.patchDeployment(ctx, func(d *appsv1.Deployment) {
		container := &d.Spec.Template.Spec.Containers[0]
		container.Args = slices.Concat(container.Args[:len(container.Args)-p.extraFlagCount], flags)
		d.Spec.Replicas, p.extraFlagCount = &p.replicas, len(flags)
	}); err != nil {
		return err
	}
	_, err := p.cluster.waitForDeployment(ctx, rolledOut)
	return err
}

func (p *kindDaemon) patchDeployment(ctx context.Context, mutate func(*appsv1.Deployment)) (*appsv1.Deployment, error) {
	deployment, err := p.cluster.waitForDeployment(ctx, exists)
	if err != nil {
		return nil, err
	}
	patch := client.StrategicMergeFrom(deployment.DeepCopy())
	mutate(deployment)
	return deployment, p.cluster.Client.Patch(ctx, deployment, patch)
}
