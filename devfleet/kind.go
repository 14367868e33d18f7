package devfleet

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/seedbed-dev/seedbed/devfleet/internal/kind"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/version"
)

// kindMarker, in a cluster's state, names its kind cluster for Clean.
const kindMarker = "kind-cluster"

func (f *Fleet) startKind(ctx context.Context) error {
	image := cmp.Or(f.options.Image, "seedbed:"+version.Current)
	if err := kind.Check(ctx, image, f.options.LoadImages); err != nil {
		return err
	}
	f.say("Creating kind clusters for a hub and %d spoke(s). Their nodes and containers are real.", len(f.spokes))
	if err := each(ctx, f.Clusters(), func(ctx context.Context, cluster *Cluster) error {
		return f.startKindCluster(ctx, cluster, image)
	}); err != nil || f.options.Bare {
		return err
	}

	f.say("Installing the hub and the seedlets from their charts, with the image %s.", image)
	// The commands run from the image and beside the hub's node, so this machine needs
	// neither a seedbed program nor a route to the nodes.
	hubKubeconfig, err := f.copyKubeconfigToHubNode(ctx, f.hub)
	if err != nil {
		return err
	}
	if err := f.hub.node.RunImage(ctx, image, "install", "--kubeconfig", hubKubeconfig, "--image", image); err != nil {
		return err
	}
	return each(ctx, f.spokes, func(ctx context.Context, spoke *Cluster) error {
		spokeKubeconfig, err := f.copyKubeconfigToHubNode(ctx, spoke)
		if err != nil {
			return err
		}
		return f.hub.node.RunImage(ctx, image, append(joinArgs(spoke, hubKubeconfig, spokeKubeconfig, "kind"), "--image", image)...)
	})
}

// copyKubeconfigToHubNode returns the path of the copy, which names the cluster by its InternalServer.
func (f *Fleet) copyKubeconfigToHubNode(ctx context.Context, cluster *Cluster) (string, error) {
	data, err := kubeconfig.Encode(cluster.Name,
		clientcmdapi.AuthInfo{ClientCertificateData: cluster.Config.CertData, ClientKeyData: cluster.Config.KeyData},
		clientcmdapi.Cluster{Server: cluster.InternalServer, CertificateAuthorityData: cluster.Config.CAData})
	if err != nil {
		return "", err
	}
	return f.hub.node.WriteFile(ctx, cluster.Name+".kubeconfig", data)
}

func (f *Fleet) startKindCluster(ctx context.Context, cluster *Cluster, image string) (err error) {
	// The directory's digest keeps two fleets on one Docker daemon apart.
	digest := sha256.Sum256([]byte(f.options.Dir))
	node := kind.Cluster(fmt.Sprintf("seedbed-%x-%s", digest[:3], cluster.Name))
	if err := os.WriteFile(filepath.Join(cluster.stateDir, kindMarker), []byte(node), 0o600); err != nil {
		return err
	}
	if err := node.Create(ctx, cluster.Kubeconfig); err != nil {
		return err
	}
	if err := cluster.connectByKubeconfig(); err != nil {
		return err
	}
	cluster.node = node
	cluster.seedbed = &kindProgram{cluster: cluster}
	f.onStop(func() error { return cluster.saveLogs(context.WithoutCancel(ctx), f.logDir()) })
	if err := node.Load(ctx, append([]string{image}, f.options.LoadImages...)...); err != nil {
		return err
	}

	if cluster == f.hub {
		cluster.InternalServer, err = node.Server(ctx, kind.APIPort)
		return err
	}
	proxy, stop, err := node.StartProxy(ctx, image)
	if err != nil {
		return err
	}
	f.onStop(stop)
	cluster.proxy = proxy
	cluster.InternalServer, err = node.Server(ctx, kind.ProxyPort)
	return err
}

// LoadImages copies images from the local Docker daemon to every node. It needs the Kind backend.
func (f *Fleet) LoadImages(ctx context.Context, images ...string) error {
	if f.options.Backend != Kind {
		return errors.New("only the kind backend runs images")
	}
	return each(ctx, f.Clusters(), func(ctx context.Context, cluster *Cluster) error { return cluster.node.Load(ctx, images...) })
}

// deleteKindCluster deletes the kind cluster, if any, that a cluster's state names.
func deleteKindCluster(stateDir string) error {
	name, err := os.ReadFile(filepath.Join(stateDir, kindMarker))
	if errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return kind.Cluster(name).Delete(context.Background(), filepath.Join(stateDir, "unused.kubeconfig"))
}
