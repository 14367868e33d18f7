package edge

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

func TestMoreKeysGiveANamespaceOnlyALimitedNumberOfCalls(t *testing.T) {
	g, limiters, now := NewWithT(t), newRateLimiters(), time.Now()
	allowed := func(namespace, hash string) (calls int) {
		for limiters.checkCall(&seedbed.APIKey{ObjectMeta: metav1.ObjectMeta{Namespace: namespace}, Spec: seedbed.APIKeySpec{SHA256: hash}}, 5, now) == nil {
			calls++
		}
		return calls
	}
	g.Expect([]int{allowed("team", "a"), allowed("team", "b"), allowed("team", "c"), allowed("team", "d"), allowed("other", "a")}).To(Equal([]int{50, 50, 50, 0, 50}))
	now = now.Add(time.Second)
	g.Expect(allowed("team", "a")).To(Equal(5))
}
