package version

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestCheckSeedlet(t *testing.T) {
	for seedlet, problem := range map[string]string{
		"v1.4.2": "", "v1.4.9": "", "v1.4.0-rc.1": "", "v1.3.0": "",
		"v1.2.9": "upgrade the seedlet", "v0.4.0": "upgrade the seedlet",
		"v1.5.0-rc.1": "upgrade the hub", "v2.0.0": "upgrade the hub",
		"": "the seedlet's version",
	} {
		t.Run(seedlet, func(t *testing.T) {
			want := Succeed()
			if problem != "" {
				want = MatchError(ContainSubstring(problem))
			}
			NewWithT(t).Expect(CheckSeedlet("v1.4.2", seedlet)).To(want)
		})
	}
}
