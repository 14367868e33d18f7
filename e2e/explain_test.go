package e2e

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

var _ = Describe("seedbed explain", func() {
	It("gives each datacenter's verdict on a Sandbox that waits", func() {
		offer(far, 1)
		run("first", needing(1))
		await(apply("second", needing(1)), beUnplaced())
		Eventually(cli).WithArguments("explain", "second", "-n", namespace).Should(And(
			MatchRegexp(far.Name+` +default[ -]+has insufficient free `+string(widget())),
			MatchRegexp(near.Name+` +default[ -]+lacks `+string(widget())), ContainSubstring("It would wait: 0/")))
		Expect(cli("explain", "sandbox/first", "-n", namespace)).To(ContainSubstring("If it were new, it"))
		await(apply("picky", selecting("no=such")), beUnplaced())
		Expect(cli("explain", "picky", "-n", namespace)).To(ContainSubstring(`Its seed selector is "no=such"`))
		Expect(harness.Failure(cli("explain", "third", "-n", namespace))).To(ContainSubstring("has no workload third"))
	})

	It("predicts the placement of a file, with its policy and template, and applies nothing", func() {
		file := harness.WriteFile("box.yaml", `
{apiVersion: agents.kruise.io/v1alpha1, kind: Sandbox, metadata: {name: box}, spec: {templateRef: {name: t}}}
---
{apiVersion: v1, kind: PodTemplate, metadata: {name: t}, template: {spec: {containers: [
  {name: main, image: "`+image+`", command: [sleep, inf], resources: {requests: {cpu: 10m}}}], terminationGracePeriodSeconds: 1}}}
---
{apiVersion: seedbed.dev/v1alpha1, kind: PlacementPolicy, metadata: {name: default},
 spec: {preferred: [{weight: 7, selector: {matchLabels: {seedbed.dev/seed: `+far.Name+`}}}]}}`)
		Expect(cli("explain", "-f", file, "-n", namespace)).To(And(ContainSubstring("needs cpu=10m pods=1"),
			MatchRegexp(far.Name+` +default +0 +7 +[\d.]+% +\d+ +fits`), ContainSubstring("It would be placed on Seed "+far.Name)))
		Expect(names(hub, &agents.SandboxList{})).To(BeEmpty())
	})

	It("shows a tenant only the Seeds that they may read", func() {
		run("box")
		user := bindRole("seedbed-tenant")
		role := create(hub, &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"seedbed.dev"}, Resources: []string{"seeds"}, ResourceNames: []string{far.Name}, Verbs: []string{"get"}},
		}})
		Eventually(cli).WithArguments("explain", "box", "-n", namespace, "--as", user).Should(And(ContainSubstring("are left out"), Not(ContainSubstring("VERDICT"))))

		create(hub, &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: namespace + "-seed"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: role.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
		})
		Eventually(cli).WithArguments("explain", "box", "-n", namespace, "--as", user).
			Should(And(MatchRegexp(far.Name+` +default .* fits`), Not(MatchRegexp(near.Name+` +default`))))
	})
})
