package netrule

import (
	"net/netip"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	"go4.org/netipx"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestARuleHasOneSpelling(t *testing.T) {
	for written, read := range map[string]string{
		" none\n":                             "none",
		"PyPI.org.,\n  *.pythonhosted.org ,":  "*.pythonhosted.org,pypi.org",
		"10.0.0.0/9 10.128.0.0/9 2001:db8::1": "10.0.0.0/8,2001:db8::1/128",
		"!8.8.8.8, 0.0.0.0/0":                 "0.0.0.0/0,!8.8.8.8/32",
		"*.org":                               "*.org",
	} {
		egress, err := ParseEgress(written)
		NewWithT(t).Expect(egress.String(), err).To(Equal(read))
	}
}

func TestAMalformedRuleIsRefusedAndAllowsNothing(t *testing.T) {
	for written, cause := range map[string]string{
		"": "must be", ", ,": "must be", "None": "not a host name", "false": "not a host name", "*": "not a host name", "a.*.com": "not a host name",
		"example.com:443": "no scheme, port or path", "https://example.com": "no scheme", "bücher.example": "not a host name", "1.2.3": "not an address",
		"10.0.0.256": "not an address", "10.1.2.3/8": "write 10.0.0.0/8", "::ffff:10.0.0.1": "not an address", "fe80::1%eth0": "not an address",
		"none,a.com": "cannot be combined", "!10.0.0.0/8": "only exclusions", "a.com,!b.com": "not an address", "0x7f.0.0.1": "not a host name",
		strings.Repeat("a.com,", MaxEntries+1): "at most 256",
	} {
		g := NewWithT(t)
		g.Expect(ParseEgress(written)).Error().To(MatchError(ContainSubstring(cause)), written)
		if cause != "at most 256" {
			g.Expect(ReadEgress(written).String()).To(Equal(None), written)
		}
	}
}

func TestAWildcardCoversOnlyTheNamesBelowIt(t *testing.T) {
	egress := ReadEgress("*.example.com,example.org")
	for name, allowed := range map[string]bool{
		"a.example.com": true, "A.b.Example.com.": true, "my_bucket.example.com": true, "example.org": true,
		"example.com": false, "badexample.com": false, "a.example.org": false, "example.org.evil.test": false, "evil.test/.example.com": false,
		"evil.test\\.example.com": false, "evil.test:80@a.example.com": false, "*.example.com": false, "example.org..": false, "": false,
	} {
		NewWithT(t).Expect(egress.AllowsName(name)).To(Equal(allowed), name)
	}
}

func TestTwoRulesTogetherAllowNoMoreThanEach(t *testing.T) {
	var everything netipx.IPSetBuilder
	everything.Complement()
	all, _ := everything.IPSet()
	entries := rapid.SliceOfN(rapid.SampledFrom([]string{"0.0.0.0/0", "10.0.0.0/8", "10.1.0.0/16", "!10.1.1.0/24", "a.test", "*.a.test", "b.a.test", "*.b.a.test"}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		g, a, b := NewWithT(t), ReadEgress(strings.Join(entries.Draw(t, "a"), ",")), ReadEgress(strings.Join(entries.Draw(t, "b"), ","))
		both := ReadEgress(Intersect(a, b).String())
		for _, address := range []netip.Addr{netip.MustParseAddr("10.1.1.1"), netip.MustParseAddr("10.1.2.1"), netip.MustParseAddr("11.0.0.1")} {
			g.Expect(both.Ranges(all).Contains(address)).To(Equal(a.Ranges(all).Contains(address) && b.Ranges(all).Contains(address)))
		}
		for _, name := range []string{"a.test", "b.a.test", "c.b.a.test", "c.test"} {
			reaches := func(e *Egress) bool { return e.AllowsName(name) || e.ResolvesAnyName() }
			g.Expect(reaches(both)).To(Equal(reaches(a) && reaches(b)), name)
		}
	})
}

func TestTheRuleOfASandbox(t *testing.T) {
	for _, c := range []struct {
		own, template string
		rule          seedbed.NetworkRule
	}{
		{`labels: {agents.kruise.io/allow-internet-access: "true"}`, ``, seedbed.NetworkRule{}},
		{``, `labels: {agents.kruise.io/allow-internet-access: "false"}`, seedbed.NetworkRule{Egress: None, Closed: true}},
		{`annotations: {seedbed.dev/egress: a.test}`, `annotations: {seedbed.dev/egress: none}`, seedbed.NetworkRule{Egress: None, Closed: true}},
		{`annotations: {seedbed.dev/egress: a.test, seedbed.dev/closed: "false"}`, ``, seedbed.NetworkRule{Egress: "a.test"}},
		{`annotations: {seedbed.dev/e2b: "{}"}`, ``, seedbed.NetworkRule{Closed: true}},
		{`annotations: {seedbed.dev/e2b: "{}"}`, `annotations: {seedbed.dev/closed: "false"}`, seedbed.NetworkRule{}},
	} {
		NewWithT(t).Expect(Of(sandboxtest.Decode[metav1.ObjectMeta](c.own), sandboxtest.Decode[metav1.ObjectMeta](c.template))).To(Equal(c.rule), c.own+c.template)
	}
}

func TestAPodWhoseLabelAndAnnotationDisagreeIsAllowedNothing(t *testing.T) {
	g, pod, applied := NewWithT(t), &corev1.Pod{}, Applied{NetworkRule: seedbed.NetworkRule{Egress: "a.test"}, Serial: 5}
	applied.StoreOn(pod)
	g.Expect(AppliedTo(pod)).To(Equal(applied))
	pod.Annotations[seedbed.NetworkKey] = `{"egress":"b.test","serial":5}`
	g.Expect(AppliedTo(pod).Egress).To(Equal(None))
}
