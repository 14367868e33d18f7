package registration

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/credential"
)

func TestTheHubsAnswerIsExplained(t *testing.T) {
	expires := time.Unix(1e9, 0)
	token := &credential.JoinToken{Seed: "east", Expires: metav1.NewTime(expires)}
	for _, tc := range []struct {
		err    error
		late   time.Duration
		reason string
		final  bool
	}{
		{nil, -time.Minute, "AwaitingHub", true},
		{apierrors.NewUnauthorized(""), -time.Minute, "TokenRejected", true},
		{apierrors.NewUnauthorized(""), time.Minute, "TokenExpired", true},
		{context.DeadlineExceeded, -time.Minute, "HandoverFailed", false},
	} {
		cause, final := explainHandover(token, "https://spoke.test", tc.err, expires.Add(tc.late))
		NewWithT(t).Expect([]any{cause.Reason, final}).To(Equal([]any{tc.reason, tc.final}))
	}
}

func TestAWrongTokenIsNeverSent(t *testing.T) {
	token := (&credential.JoinToken{Seed: "east", FleetID: "ours", Bearer: "b"}).Encode()
	for _, tc := range []struct {
		token  string
		spec   seedbed.SeedletSpec
		reason string
	}{
		{"", seedbed.SeedletSpec{}, "NoToken"},
		{token[:len(token)/2], seedbed.SeedletSpec{}, "TokenDamaged"},
		{token, seedbed.SeedletSpec{FleetID: "theirs", Seed: "east"}, "OtherFleet"},
		{token, seedbed.SeedletSpec{FleetID: "ours", Seed: "west"}, "OtherSeedsToken"},
		{token, seedbed.SeedletSpec{}, "TokenNotForTunnel"},
	} {
		file := TokenFile{Path: filepath.Join(t.TempDir(), "token"), OnlyTunnel: true}
		NewWithT(t).Expect(os.WriteFile(file.Path, []byte(tc.token), 0o600)).To(Succeed())
		NewWithT(t).Expect((&Reconciler{Token: file}).register(t.Context(), &seedbed.Seedlet{Spec: tc.spec}, conditions.Cause{})).To(And(HaveField("Status", metav1.ConditionFalse), HaveField("Reason", tc.reason)))
	}
}
