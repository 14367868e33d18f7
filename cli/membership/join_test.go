package membership

import (
	"testing"

	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestJoinShowsConditionMessageUnlessItAdvisesToJoin(t *testing.T) {
	for conditions, wanted := range map[string]string{
		`ClusterInitialized: {status: "False", reason: CRDsMissing}, ResourcesReconciled: {status: "False", reason: SeedletMissing}`: "the hub to find the seedlet",
		`ResourcesReconciled: {status: "False", reason: CRDsMissing, message: install its controller}`:                               "the seedlet: install its controller",
	} {
		seed := sandboxtest.Decode[seedbed.Seed](`{status: {conditions: {KubeconfigValid: {status: "True"}, Reachable: {status: "True"}, ` + conditions + `}}}`)
		NewWithT(t).Expect(checkSeedConditions(seed, "", false)).To(Equal(wanted))
	}
}
