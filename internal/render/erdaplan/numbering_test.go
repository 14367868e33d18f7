package erdaplan

import (
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

// The test plays the seedlet: it keeps every claim that a plan makes, with the note of where that was mounted.
func TestAClaimStaysWithItsPathThroughAnyEdits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, source := NewWithT(t), sandboxtest.Decode[erda.Erda](`spec: {applications: [{name: app, components: [{imageInfo: {image: x}}]}]}`)
		component := &source.Spec.Applications[0].Components[0]
		component.Name = rapid.SampledFrom([]string{"db", strings.Repeat("x", plan.MaxStatefulName)}).Draw(t, "name")
		component.Workload = rapid.SampledFrom([]string{erda.Stateless, erda.Stateful}).Draw(t, "workload")
		var claims []corev1.PersistentVolumeClaim
		claimAt, pathOf := map[string]string{}, map[string]string{}
		for range rapid.IntRange(1, 6).Draw(t, "edits") {
			component.Storage.Volumes = nil
			for _, path := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"/a", "/b", "/c", "/d", "/host"}), rapid.ID).Draw(t, "paths") {
				volume := erda.Volume{TargetPath: path, Size: new(resource.MustParse("1Gi"))}
				if path == "/host" {
					volume = erda.Volume{TargetPath: path, SourcePath: "/srv"}
				}
				component.Storage.Volumes = append(component.Storage.Volumes, volume)
			}
			p, err := Render(source, plan.MountsOf(claims))
			g.Expect(err).NotTo(HaveOccurred())
			runner := p.Items[len(p.Items)-1].Object
			made := plan.ClaimsOf(runner)
			for _, item := range p.Items {
				if claim, ok := item.Object.(*corev1.PersistentVolumeClaim); ok {
					made = append(made, *claim)
				}
			}
			for _, claim := range made {
				mount := plan.MountOf(runner, claim.Name)
				_, path, _ := strings.Cut(mount, ":")
				if claimAt[path] == "" && pathOf[claim.Name] == "" {
					claimAt[path], pathOf[claim.Name] = claim.Name, path
					claims = append(claims, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{seedbed.MountAnnotation: mount}}})
				}
				g.Expect(claimAt[path]).To(Equal(claim.Name))
			}
			g.Expect(Render(source, plan.MountsOf(claims))).To(Equal(p), "the notes must not roll the Pods")
		}
	})
}
