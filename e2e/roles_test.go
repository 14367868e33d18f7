package e2e

import (
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

// may asks whether a user can do something such as "update sandboxes.agents.kruise.io/status" in the spec's namespace.
func may(cluster *devfleet.Cluster, user, action string) bool {
	GinkgoHelper()
	verb, target, _ := strings.Cut(action, " ")
	target, subresource, _ := strings.Cut(target, "/")
	resource := schema.ParseGroupResource(target)
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User: user,
		ResourceAttributes: &authorizationv1.ResourceAttributes{
			Namespace: namespace, Verb: verb, Group: resource.Group, Resource: resource.Resource, Subresource: subresource,
		},
	}}
	Expect(cluster.Client.Create(ctx, review)).To(Succeed())
	return review.Status.Allowed
}

func bindRole(role string) (user string) {
	GinkgoHelper()
	create(hub, &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: namespace}},
	})
	return namespace
}

var _ = Describe("The shipped roles", func() {
	const sandboxes, seeds = " sandboxes.agents.kruise.io", " seeds.seedbed.dev"

	DescribeTable("give people what they need, and no more", func(role, allowed string, refused ...string) {
		user := bindRole(role)
		Eventually(may).WithArguments(hub, user, allowed).Should(BeTrue())
		for _, action := range append(refused, "update"+sandboxes+"/status", "update"+seeds+"/status") {
			Expect(may(hub, user, action)).To(BeFalse(), action)
		}
	},
		Entry(nil, "seedbed-tenant", "create"+sandboxes, "list"+seeds),
		Entry(nil, "edit", "create"+sandboxes, "list"+seeds),
		Entry(nil, "view", "list"+sandboxes, "create"+sandboxes, "list"+seeds),
		Entry(nil, "seedbed-viewer", "list"+seeds, "patch"+seeds, "create"+sandboxes, "get secrets"),
		Entry(nil, "seedbed-admin", "delete"+seeds, "get secrets"),
	)

	It("do not let a tenant create or change a binding", func() {
		sandbox, user := run("box"), bindRole("seedbed-tenant")
		config := rest.CopyConfig(hub.Config)
		config.Impersonate.UserName = user
		tenant, err := client.New(config, client.Options{Scheme: hub.Client.Scheme()})
		Expect(err).NotTo(HaveOccurred())
		Eventually(tenant.Patch).WithArguments(ctx, sandbox, mergePatch(`{"metadata":{"labels":{"own":"label"}}}`)).Should(Succeed())

		exported, theHubs := newSandbox("twin"), MatchError(ContainSubstring("the hub's to set"))
		exported.Labels, exported.Annotations = sandbox.Labels, sandbox.Annotations
		Eventually(func() error { return tenant.Create(ctx, exported, client.DryRunAll) }).Should(theHubs)
		Expect(tenant.Patch(ctx, sandbox, mergePatch(`{"metadata":{"finalizers":null}}`))).To(theHubs)
		Expect(tenant.Delete(ctx, sandbox)).To(Succeed())
	})

	It("let an admin create a token and remove the Seed again, once also bound in the hub's namespace", disruptive, func() {
		user := bindRole("seedbed-admin")
		Eventually(may).WithArguments(hub, user, "create"+seeds).Should(BeTrue())
		Expect(harness.Failure(cli("token", "create", "extra", "--as", user))).To(ContainSubstring(`cannot get resource "secrets"`))

		create(hub, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Namespace: seedbed.SystemNamespace, Name: user},
			RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "seedbed-admin"},
			Subjects:   []rbacv1.Subject{{Kind: "User", Name: user}},
		})
		Eventually(cli).WithArguments("token", "create", "extra", "--as", user).Should(ContainSubstring("This token registers"))
		harness.Success(cli("leave", "extra", "--as", user))
	})

	It("do not let the hub's credential start a Pod in one of the spoke's own namespaces", func() {
		own := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
		Expect(near.Client.Create(ctx, own)).To(Succeed())
		planted := newSandbox("planted")
		planted.Labels = map[string]string{seedbed.FleetLabel: "any", seedbed.DatacenterLabel: "default", seedbed.BindingIDLabel: "planted"}
		awaitOn(near, create(near, planted), haveCondition("Ready", "False", "PodCreateFailed", seedbed.AdoptedLabel))
		Expect(names(near, &corev1.PodList{})).To(BeEmpty())
	})

	It("let the hub create no Pods or permissions on a spoke, and reach Secrets and exec only in its own namespaces", func() {
		access := accountPrefix + "seedbed-hub-access"
		Expect(may(near, access, "create"+sandboxes)).To(BeTrue())
		Expect(may(near, access, "get secrets")).To(BeFalse())
		Expect(may(near, access, "create pods/exec")).To(BeFalse())

		adoptNamespace(near)
		Eventually(may).WithArguments(near, access, "get secrets").Should(BeTrue())
		Expect(may(near, access, "create pods/exec")).To(BeTrue())
		for _, action := range []string{
			"list secrets", "create pods", "delete namespaces", "create serviceaccounts/token", "create rolebindings.rbac.authorization.k8s.io",
		} {
			Expect(may(near, access, action)).To(BeFalse(), action)
		}
		patch(near, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, `{"metadata":{"labels":{%q:null}}}`, seedbed.AdoptedLabel)
		Eventually(may).WithArguments(near, access, "get secrets").Should(BeFalse())
		Expect(may(hub, accountPrefix+"seedbed-hub", "update secrets")).To(BeFalse())
	})
})
