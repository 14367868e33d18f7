package edge

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"pgregory.net/rapid"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
)

func TestTheMetadataFilterIsEscapedAsTheSDKDoesIt(t *testing.T) {
	g := NewWithT(t)
	parameters, err := url.ParseQuery("metadata=a%252520b%3Dc%25252Fd%26e%3Df&state=running,paused")
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(parseListQuery(parameters)).To(Equal(listQuery{metadata: map[string]string{"a b": "c/d", "e": "f"}, states: []state{running, paused}}))
	for name, value := range map[string]string{"state": "gone", "order": "up", "startedAfter": "today", "nextToken": "x", "metadata": "a=%25zz"} {
		_, err := parseListQuery(url.Values{name: {value}})
		g.Expect(err).To(MatchError(ContainSubstring("parameter " + name)))
	}
}

func TestPagesShowEachSandboxOnceWhileOthersAreDeleted(t *testing.T) {
	keys, err := keyring.In(&corev1.Secret{Data: map[string][]byte{keyring.Field: keyring.NewKey()}})
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	rapid.Check(t, func(t *rapid.T) {
		g, e, byID := NewWithT(t), &Edge{sandboxes: newDirectory(), clock: clock.RealClock{}}, map[string]*agents.Sandbox{}
		for i, second := range rapid.SliceOf(rapid.IntRange(0, 3)).Draw(t, "starts") {
			prefix, obj := keys.NewPrefix("team"), &agents.Sandbox{}
			obj.ObjectMeta = metav1.ObjectMeta{
				Namespace: "team", UID: types.UID(fmt.Sprint(i)), Labels: map[string]string{seedbed.IDPrefixLabel: string(prefix)},
				Annotations: map[string]string{seedbed.E2BAnnotation: fmt.Sprintf(`{"startedAt":"2020-01-01T00:00:0%dZ"}`, second)},
			}
			byID[keys.ID("team", prefix)] = obj
			e.sandboxes.observe(obj, false)
		}
		order, limit := rapid.SampledFrom([]string{"asc", "desc"}).Draw(t, "order"), rapid.IntRange(1, 5).Draw(t, "limit")
		var seen []listedReply
		for token, more := "", true; more; more = token != "" {
			q, err := parseListQuery(url.Values{"order": {order}, "nextToken": {token}})
			g.Expect(err).NotTo(HaveOccurred())
			c := &call{edge: e, keys: keys, namespace: "team", header: http.Header{}}
			for _, item := range c.list(e.sandboxes.inNamespace("team"), q, limit).body.([]listedReply) {
				if seen = append(seen, item); rapid.Bool().Draw(t, "deleted") {
					e.sandboxes.observe(byID[item.SandboxID], true)
				}
			}
			token = c.header.Get(nextTokenHeader)
		}
		g.Expect(seen).To(HaveLen(len(byID)))
		for id := range byID {
			g.Expect(seen).To(ContainElement(HaveField("SandboxID", id)))
		}
		if order == "desc" {
			slices.Reverse(seen)
		}
		g.Expect(slices.IsSortedFunc(seen, func(a, b listedReply) int { return a.StartedAt.Compare(b.StartedAt) })).To(BeTrue())
	})
}
