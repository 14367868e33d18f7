package deletion

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func TestOldAndSurplusRecordsExpire(t *testing.T) {
	g, now := NewWithT(t), time.Unix(1e9, 0)
	aged := func(age time.Duration) seedbed.DataDeletion {
		return seedbed.DataDeletion{Spec: seedbed.DataDeletionSpec{Time: metav1.NewTime(now.Add(-age))}}
	}
	expired, next := ExpiredRecords([]seedbed.DataDeletion{aged(RecordRetention), aged(0), aged(RecordRetention - time.Hour)}, now)
	g.Expect(expired).To(ConsistOf(aged(RecordRetention)))
	g.Expect(next).To(Equal(time.Hour))

	var many []seedbed.DataDeletion
	for i := range MaxRecordsPerNamespace + 1 {
		many = append(many, aged(time.Duration(MaxRecordsPerNamespace-i)*time.Second))
	}
	expired, _ = ExpiredRecords(many, now)
	g.Expect(expired).To(ConsistOf(aged(MaxRecordsPerNamespace * time.Second)))
}
