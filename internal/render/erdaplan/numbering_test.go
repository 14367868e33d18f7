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

// The test acts as the seedlet: it keeps every PVC that a plan creates, with the annotation that says where the PVC was
// mounted.
func TestPVCKeepsItsMountPathAcrossEdits(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, source := NewWithT(t), sandboxtest.Decode[erda.Erda](`spec: {applications: [{name: app, components: [{imageInfo: {image: x}}]}]}`)
		component := &source.Spec.Applications[0].Components[0]
		component.Name = rapid.SampledFrom([]string{"db", strings.Repeat("x", plan.MaxStatefulSetNameLength)}).Draw(t, "name")
		component.Workload = rapid.SampledFrom([]string{erda.Stateless, erda.Stateful}).Draw(t, "workload")
		var pvcs []corev1.PersistentVolumeClaim
		pvcAt, pathOf := map[string]string{}, map[string]string{}
		for range rapid.IntRange(1, 6).Draw(t, "edits") {
			component.Storage.Volumes = nil
			for _, path := range rapid.SliceOfDistinct(rapid.SampledFrom([]string{"/a", "/b", "/c", "/d", "/host"}), rapid.ID).Draw(t, "paths") {
				volume := erda.Volume{TargetPath: path, Size: new(resource.MustParse("1Gi"))}
				if path == "/host" {
					volume = erda.Volume{TargetPath: path, SourcePath: "/srv"}
				}
				component.Storage.Volumes = append(component.Storage.Volumes, volume)
			}
			p, err := Render(source, plan.MountsOf(pvcs))
			g.Expect(err).NotTo(HaveOccurred())
			runner := p.Items[len(p.Items)-1].Object
			created := plan.PVCsOf(runner)
			for _, item := range p.Items {
				if pvc, ok := item.Object.(*corev1.PersistentVolumeClaim); ok {
					created = append(created, *pvc)
				}
			}
			for _, pvc := range created {
				mount := plan.MountAnnotationFor(runner, pvc.Name)
				_, path, _ := strings.Cut(mount, ":")
				if pvcAt[path] == "" && pathOf[pvc.Name] == "" {
					pvcAt[path], pathOf[pvc.Name] = pvc.Name, path
					pvcs = append(pvcs, corev1.PersistentVolumeClaim{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{seedbed.MountAnnotation: mount}}})
				}
				g.Expect(pvcAt[path]).To(Equal(pvc.Name))
			}
			g.Expect(Render(source, plan.MountsOf(pvcs))).To(Equal(p), "the mount annotations must not trigger a rollout")
		}
	})
}
