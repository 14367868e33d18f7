package keyring

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

func newKeyring() *Keyring { return &Keyring{NewKey()} }

func labelled(namespace string, prefix Prefix) *metav1.ObjectMeta {
	return &metav1.ObjectMeta{Namespace: namespace, Labels: map[string]string{seedbed.IDPrefixLabel: string(prefix)}}
}

// Users store IDs and port URLs, and Sandboxes store sealed variables. So a later release must derive the same values from the same key.
func TestDerivedValuesStayTheSame(t *testing.T) {
	g, keys := NewWithT(t), &Keyring{[]byte("a fixed key")}
	const prefix = Prefix("kaglzhogtagv5qnhiawrcw")
	sandbox := labelled("team", prefix)
	sandbox.Annotations = map[string]string{seedbed.EnvAnnotation: "YjMpCbvJhaH+3ISAsvGAsAwkQC52IURxd3vU6TmZxwhp"}
	g.Expect(keys.PrefixIn(string(PrefixOf(sandbox)))).To(Equal(prefix))
	id := keys.ID("team", prefix)
	g.Expect(id).To(Equal("kaglzhogtagv5qnhiawrcwbg7hj7ae6l2d33sljicz"))
	g.Expect(keys.URLName("team", prefix, 3000, time.Unix(2_000_000_000, 0))).To(Equal("kaglzhogtagv5qnhiawrcw0x2qxvkyp7xtqwdolrg5jbb7v5e"))
	g.Expect(keys.TrafficToken(id)).To(Equal("66615b0e367eeddaf3512bc4dae24c1b27f83b7628b9b891293ceb330bc60241"))
	g.Expect(keys.AgentInit(sandbox)).To(Equal(agentapi.Init{
		AccessToken: "31da00fce6d6e6d43c649a09c2b4b1591325223107872925988b22d598a7e355", EnvVars: map[string]string{"A": "b=c"},
	}))
}

func TestAPrefixCountsOnlyInItsNamespaceAndOnItsHub(t *testing.T) {
	g, keys := NewWithT(t), newKeyring()
	prefix := keys.NewPrefix("team")
	g.Expect(PrefixOf(labelled("team", prefix))).To(Equal(prefix))
	g.Expect(PrefixOf(labelled("other", prefix))).To(BeEmpty())
	g.Expect(PrefixOf(labelled("team", prefix[1:]))).To(BeEmpty())
	g.Expect(keys.PrefixIn(keys.ID("team", prefix))).To(Equal(prefix))
	g.Expect(newKeyring().PrefixIn(keys.ID("team", prefix))).To(BeEmpty())
	g.Expect(keys.PrefixIn("short")).To(BeEmpty())
}

func TestAPortURLFitsAHostNameAndIsForOnePortAndTime(t *testing.T) {
	keys := newKeyring()
	rapid.Check(t, func(t *rapid.T) {
		g, prefix := NewWithT(t), keys.NewPrefix("team")
		port, expires := rapid.Uint16Min(1).Draw(t, "port"), time.Unix(rapid.Int64Range(1, 1<<34).Draw(t, "expiry"), 0)
		name := keys.URLName("team", prefix, port, expires)
		g.Expect(validation.IsDNS1123Label(fmt.Sprint(port, "-", name))).To(BeEmpty())
		claimed, isURL := URLExpiry(name)
		g.Expect(isURL && claimed.Equal(expires)).To(BeTrue())
		secret := name[len(name)-secretLength:]
		for _, other := range []string{keys.URLName("team", prefix, port-1, expires), keys.URLName("team", prefix, port, expires.Add(time.Second)), keys.ID("team", prefix)} {
			g.Expect(other).NotTo(HaveSuffix(secret))
		}
	})
}

func TestSealedVariablesOpenOnlyInTheirNamespace(t *testing.T) {
	keys := newKeyring()
	rapid.Check(t, func(t *rapid.T) {
		g, env := NewWithT(t), rapid.MapOf(rapid.StringMatching(`[^=\x00]+`), rapid.StringMatching(`[^\x00]*`)).Draw(t, "env")
		sandbox := &metav1.ObjectMeta{Namespace: "team", Annotations: map[string]string{seedbed.EnvAnnotation: keys.SealEnv("team", env)}}
		g.Expect(keys.AgentInit(sandbox)).To(Equal(agentapi.Init{EnvVars: env}))
		g.Expect(newKeyring().AgentInit(sandbox)).Error().To(MatchError(ErrEnvUnreadable))
		sandbox.Namespace = "other"
		g.Expect(keys.AgentInit(sandbox)).Error().To(MatchError(ErrEnvUnreadable))
	})
}
