package deletion

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func TestOldAndSurplusRecordsGo(t *testing.T) {
	g, now := NewWithT(t), time.Unix(1e9, 0)
	aged := func(age time.Duration) seedbed.DataDeletion {
		return seedbed.DataDeletion{Spec: seedbed.DataDeletionSpec{Time: metav1.NewTime(now.Add(-age))}}
	}
	outdated, next := Outdated([]seedbed.DataDeletion{aged(Retention), aged(0), aged(Retention - time.Hour)}, now)
	g.Expect(outdated).To(ConsistOf(aged(Retention)))
	g.Expect(next).To(Equal(time.Hour))

	var many []seedbed.DataDeletion
	for i := range PerNamespace + 1 {
		many = append(many, aged(time.Duration(PerNamespace-i)*time.Second))
	}
	outdated, _ = Outdated(many, now)
	g.Expect(outdated).To(ConsistOf(aged(PerNamespace * time.Second)))
}
