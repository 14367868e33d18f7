package install

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"

	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func ownCRD(group, kind, plural string) *apiextensionsv1.CustomResourceDefinition {
	return &apiextensionsv1.CustomResourceDefinition{
		ObjectMeta: metav1.ObjectMeta{Name: plural + "." + group, Labels: map[string]string{crds.OwnerLabel: crds.Owner}},
		Spec:       apiextensionsv1.CustomResourceDefinitionSpec{Group: group, Names: apiextensionsv1.CustomResourceDefinitionNames{Kind: kind}},
	}
}

func TestUninstallRefusesBeforeItDeletesAnything(t *testing.T) {
	seed := &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: "east"}}
	seedlet := &seedbed.Seedlet{ObjectMeta: metav1.ObjectMeta{Name: seedbed.SeedletName}, Spec: seedbed.SeedletSpec{FleetID: "fleet", Seed: "east"}}
	pool := &agents.SandboxSet{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "warm"}}
	for cause, objects := range map[string][]client.Object{
		"delete Sandbox team/box":     {ownCRD(agents.GroupVersion.Group, "Sandbox", "sandboxes"), sandboxtest.New("box")},
		"delete SandboxSet team/warm": {ownCRD(agents.GroupVersion.Group, "SandboxSet", "sandboxsets"), pool},
		"with Seeds (east)":           {ownCRD(seedbed.GroupVersion.Group, "Seed", "seeds"), seed},
		`"seedbed leave east"`:        {seedlet},
	} {
		deployment := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: string(Hub), Labels: Hub.Labels()}}
		g, cluster := NewWithT(t), clusterWith(append(objects, deployment)...)
		g.Expect(Uninstall(t.Context(), cluster, UninstallOptions{}, progress.To(io.Discard))).To(MatchError(ContainSubstring(cause)))
		for _, obj := range append(objects, deployment) {
			g.Expect(cluster.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)).To(Succeed(), cause)
		}
	}
}

func TestAForcedUninstallRemovesAHubThatIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		system := metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: string(Hub), Labels: Hub.Labels(), Annotations: map[string]string{helmReleaseMarker: "hub"}}
		removed := []client.Object{
			ownCRD(seedbed.GroupVersion.Group, "Seed", "seeds"),
			&seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: "east", Finalizers: []string{seedbed.SeedFinalizer}}},
			&appsv1.Deployment{ObjectMeta: system},
			&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: string(Hub), Labels: Hub.Labels()}},
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: system.Namespace, Name: "release", Labels: map[string]string{"owner": "helm", "name": "hub"}}},
		}
		kept := []client.Object{
			sandboxtest.New("of-another-product"),
			&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "admin"}},
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "team", Labels: map[string]string{seedbed.FleetLabel: "fleet"}}},
		}
		var output strings.Builder
		g, cluster := NewWithT(t), clusterWith(append(kept, removed...)...)
		g.Expect(Uninstall(t.Context(), cluster, UninstallOptions{Force: true}, progress.To(&output))).To(Succeed())
		g.Expect(output.String()).To(And(ContainSubstring("The hub is not answering"), ContainSubstring("(team)")))
		for _, obj := range removed {
			g.Expect(cluster.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)).To(MatchError(apierrors.IsNotFound, "IsNotFound"), obj.GetName())
		}
		for _, obj := range kept {
			g.Expect(cluster.Get(t.Context(), client.ObjectKeyFromObject(obj), obj)).To(Succeed())
		}
	})
}
