package seed

import (
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
)

func TestRenewalIsScheduledByTheGrantedLifetime(t *testing.T) {
	issued := time.Unix(1e9, 0)
	oneDay := credential.Lifetime{Issued: issued, Expires: issued.Add(24 * time.Hour), Account: client.ObjectKey{Name: "hub"}}
	week := map[string]string{seedbed.RenewForAnnotation: "168h"}
	for _, tc := range []struct {
		name        string
		annotations map[string]string
		lifetime    credential.Lifetime
		age, wait   time.Duration
		renewable   bool
	}{
		{"young", week, oneDay, time.Hour, 11 * time.Hour, true},
		{"past halfway", week, oneDay, 13 * time.Hour, 0, true},
		{"asked for", map[string]string{seedbed.RenewForAnnotation: "168h", seedbed.RenewNowAnnotation: ""}, oneDay, time.Hour, 0, true},
		{"written by hand", nil, oneDay, 13 * time.Hour, 0, false},
		{"permanent", map[string]string{seedbed.RenewForAnnotation: "never"}, credential.Lifetime{}, 0, 0, false},
		{"not an account's token", week, credential.Lifetime{Issued: issued, Expires: oneDay.Expires}, 13 * time.Hour, 0, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			_, wait, renewable := renewalSchedule(metav1.ObjectMeta{Annotations: tc.annotations}, tc.lifetime, issued.Add(tc.age))
			NewWithT(t).Expect([]any{wait, renewable}).To(Equal([]any{tc.wait, tc.renewable}))
		})
	}
}
