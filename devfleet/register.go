package devfleet

import (
	"bytes"
	"context"
	"fmt"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/crds"
	"github.com/seedbed-dev/seedbed/internal/kubeconfig"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/manifests"
)

// install prepares a cluster for the hub or the seedlet, and returns that program's credential.
func install(ctx context.Context, cluster *Cluster, command string) (*rest.Config, error) {
	if err := cluster.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: seedbed.SystemNamespace}}); err != nil {
		return nil, err
	}
	if command == "hub" {
		if err := crds.Install(ctx, cluster.Client, manifests.HubCRDs...); err != nil {
			return nil, err
		}
	}
	return grant(ctx, cluster, command)
}

// grant makes a ServiceAccount with the generated roles of that name.
func grant(ctx context.Context, cluster *Cluster, role string) (*rest.Config, error) {
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seedbed-" + role}}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}}
	objects := []client.Object{account}
	data, err := manifests.Files.ReadFile("rbac/" + role + ".yaml")
	if err != nil {
		return nil, err
	}
	for document := range bytes.SplitSeq(bytes.TrimPrefix(data, []byte("---\n")), []byte("\n---\n")) {
		decoded, kind, err := serializer.NewCodecFactory(scheme.Scheme).UniversalDeserializer().Decode(document, nil, nil)
		if err != nil {
			return nil, err
		}
		ref := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: kind.Kind, Name: account.Name}
		var binding client.Object = &rbacv1.RoleBinding{ObjectMeta: account.ObjectMeta, RoleRef: ref, Subjects: subjects}
		if kind.Kind == "ClusterRole" {
			binding = &rbacv1.ClusterRoleBinding{ObjectMeta: metav1.ObjectMeta{Name: account.Name}, RoleRef: ref, Subjects: subjects}
		}
		objects = append(objects, decoded.(client.Object), binding)
	}
	for _, obj := range objects {
		if err := cluster.Client.Create(ctx, obj); err != nil {
			return nil, err
		}
	}

	token := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(365 * 24 * 3600))}}
	if err := cluster.Client.SubResource("token").Create(ctx, account, token); err != nil {
		return nil, err
	}
	config := rest.AnonymousClientConfig(cluster.Config)
	config.BearerToken = token.Status.Token
	return config, nil
}

// registerLocal makes the spoke a Seed, reached through its proxy.
func (f *Fleet) registerLocal(ctx context.Context, spoke *Cluster) error {
	adopt := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"labels":{%q:"true"}}}`, seedbed.AdoptedLabel))
	if err := spoke.Client.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault}}, adopt); err != nil {
		return err
	}
	config, err := grant(ctx, spoke, "hub-access")
	if err != nil {
		return err
	}
	config.Host = "https://" + spoke.proxy.Address()
	data, err := kubeconfig.Encode(spoke.Name, config)
	if err != nil {
		return err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: "seed-" + spoke.Name},
		Data:       map[string][]byte{seedbed.DefaultKubeconfigKey: data},
	}
	if err := f.hub.Client.Create(ctx, secret); err != nil {
		return err
	}
	return f.hub.Client.Create(ctx, &seedbed.Seed{
		ObjectMeta: metav1.ObjectMeta{Name: spoke.Name},
		Spec: seedbed.SeedSpec{
			Location:   "local (simulated nodes)",
			Connection: seedbed.Connection{KubeconfigSecretRef: &seedbed.SecretKeyRef{Name: secret.Name}},
		},
	})
}

func (f *Fleet) awaitHealthy(ctx context.Context) error {
	return each(ctx, f.spokes, func(ctx context.Context, spoke *Cluster) error {
		seed := &seedbed.Seed{}
		err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 2*time.Minute, true, func(ctx context.Context) (bool, error) {
			err := f.hub.Client.Get(ctx, client.ObjectKey{Name: spoke.Name}, seed)
			return seed.Status.Phase == seedbed.SeedPhaseHealthy, err
		})
		if err != nil {
			return fmt.Errorf("the Seed is %s, not Healthy (%s); the logs are in %s: %w", seed.Status.Phase, seed.Status.Message, f.logDir(), err)
		}
		return nil
	})
}
