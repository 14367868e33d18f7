package podfields

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
)

func TestEachSampleUsesItsFieldAndItsLossIsNoticed(t *testing.T) {
	g, plain := NewWithT(t), &corev1.PodSpec{Containers: []corev1.Container{{Name: "a"}}}
	g.Expect(Used(plain)).To(BeEmpty())
	for _, f := range fields {
		sample, err := f.samplePod()
		g.Expect(err).NotTo(HaveOccurred(), f.name)
		g.Expect(CheckKept(&sample, sample.DeepCopy())).To(Succeed(), f.name)
		g.Expect(CheckKept(&sample, plain)).To(MatchError(ContainSubstring(f.name)))
	}
}
