package v1alpha1

import (
	"encoding/json"
	"errors"
	"fmt"
	goruntime "runtime"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func templateOf(document string) *Blueprint {
	return &Blueprint{Template: &runtime.RawExtension{Raw: []byte(document)}}
}

func TestALongKeyWithManyValuesCostsLinearMemory(t *testing.T) {
	g := NewWithT(t)
	document := `{"spec":{"` + strings.Repeat("k", 20_000) + `":[` + strings.Repeat(`"a",`, 2_000) + `"a"]}}`
	var before, after goruntime.MemStats
	goruntime.ReadMemStats(&before)
	_, err := templateOf(document).PodTemplate()
	goruntime.ReadMemStats(&after)
	g.Expect(err).To(MatchError(ContainSubstring("unknown field")))
	g.Expect(after.TotalAlloc - before.TotalAlloc).To(BeNumerically("<", 100*len(document)))
}

func TestATemplatePastALimitIsRefusedByName(t *testing.T) {
	g := NewWithT(t)
	nested := func(levels int) string {
		return `{"x":` + strings.Repeat("[", levels-1) + strings.Repeat("]", levels-1) + `}`
	}
	g.Expect(templateOf(nested(20)).PodTemplate()).Error().To(MatchError(ContainSubstring("unknown field")))
	g.Expect(templateOf(nested(21)).PodTemplate()).Error().To(MatchError(ContainSubstring("limit of 20 levels")))
	g.Expect(templateOf(`{"metadata":{"name":"` + strings.Repeat("n", 1<<20) + `"}}`).PodTemplate()).Error().To(MatchError(ContainSubstring("limit of 1 MiB")))
}

func TestEveryQuantityIsCheckedWhereverItIs(t *testing.T) {
	g := NewWithT(t)
	g.Expect(templateOf(`{"spec":{"containers":[{"resources":{"limits":{"metadata":"1e-999"}}}]}}`).PodTemplate()).Error().
		To(MatchError(HavePrefix("spec.template.spec.containers[0].resources.limits.metadata: ")))
	claims := &Blueprint{VolumeClaimTemplates: []runtime.RawExtension{{Raw: []byte(`{"status":{"capacity":{"storage":"1e-999"}}}`)}}}
	g.Expect(claims.ClaimTemplates()).Error().To(MatchError(HavePrefix("spec.volumeClaimTemplates[0].status.capacity.storage: ")))
}

func TestABadTimeNamesItsField(t *testing.T) {
	g, data := NewWithT(t), []byte(`{"spec":{"shutdownTime":"2030-01-01t00:00:00z"}}`)
	claim, sandbox := &SandboxClaim{}, &Sandbox{}
	g.Expect(errors.Join(json.Unmarshal(data, claim), json.Unmarshal(data, sandbox))).To(Succeed())
	g.Expect([]string{claim.Unreadable.Spec, sandbox.Unreadable.Spec}).To(HaveEach(HavePrefix(`spec.shutdownTime: "2030-01-01t00:00:00z" is not a time`)))
}

// FuzzDecode checks that no spec and no status, if it is JSON, fails the decoding of its object.
func FuzzDecode(f *testing.F) {
	f.Add(`{"template":{"spec":{"containers":[{"resources":{"limits":{"cpu":"1"}}}]}},"volumeClaimTemplates":[{}],"shutdownTime":"2030-01-01T00:00:00Z"}`, `{"conditions":[{}]}`)
	f.Add(`{"claimTimeout":"1m","inplaceUpdate":{"resources":{"requests":{"cpu":2}}},"scaleStrategy":{"maxUnavailable":"5%"}}`, `7`)
	f.Fuzz(func(t *testing.T, spec, status string) {
		data := []byte(`{"metadata":{"name":"box"},"spec":` + spec + `,"status":` + status + `}`)
		if !json.Valid([]byte(spec)) || !json.Valid([]byte(status)) || !json.Valid(data) {
			return
		}
		g, sandbox := NewWithT(t), &Sandbox{}
		for _, obj := range []metav1.Object{sandbox, &SandboxSet{}, &SandboxClaim{}} {
			g.Expect(json.Unmarshal(data, obj)).To(Succeed())
			g.Expect(obj.GetName()).To(Equal("box"))
		}
		_, _ = sandbox.Spec.PodTemplate() // these may refuse it, but must return
		_, _ = sandbox.Spec.ClaimTemplates()
	})
}

func BenchmarkPodTemplate(b *testing.B) {
	for _, size := range []int{1_000, 10_000} {
		for name, document := range map[string]string{
			"variables": `{"spec":{"containers":[{"env":[` + strings.Repeat(`{"name":"NAME","value":"value"},`, size) + `{}]}]}}`,
			"long-key":  `{"spec":{"` + strings.Repeat("k", 50*size) + `":[` + strings.Repeat(`"a",`, 10*size) + `"a"]}}`,
		} {
			b.Run(fmt.Sprint(name, "=", size), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					_, _ = templateOf(document).PodTemplate()
				}
			})
		}
	}
}
