package recovery

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestKeepNetworkRule(t *testing.T) {
	type annotations = map[string]string
	const egress, closed, byEdge, edgeEgress = seedbed.EgressAnnotation, seedbed.ClosedAnnotation, seedbed.E2BAnnotation, seedbed.E2BEgressAnnotation
	closedTo := func(egress string) seedbed.NetworkRule { return seedbed.NetworkRule{Egress: egress, Closed: true} }
	for name, tc := range map[string]struct {
		fromGit, unchanged bool
		restored, wanted   annotations
		ofCopy             seedbed.NetworkRule
	}{
		"a later rule is kept":             {ofCopy: closedTo("none"), wanted: annotations{egress: "none", closed: "true"}},
		"a later closing is kept":          {ofCopy: closedTo(""), wanted: annotations{closed: "true"}},
		"open neighbours stay open":        {ofCopy: seedbed.NetworkRule{Egress: "a.test"}, wanted: annotations{egress: "a.test", closed: "false"}},
		"a spoke cannot remove a rule":     {restored: annotations{egress: "none"}, wanted: annotations{egress: "none"}},
		"a spoke cannot add a host":        {restored: annotations{egress: "a.test b.test"}, ofCopy: closedTo("b.test,c.test"), wanted: annotations{egress: "b.test", closed: "true"}},
		"a malformed rule allows nothing":  {ofCopy: closedTo("off"), wanted: annotations{egress: "none", closed: "true"}},
		"the edge's caller keeps its rule": {restored: annotations{byEdge: "{}"}, ofCopy: closedTo("none"), wanted: annotations{byEdge: "{}", edgeEgress: "none", closed: "true"}},
		"a copy that is not ahead is left": {unchanged: true, ofCopy: closedTo("none")},
		"Git without a rule opens nothing": {fromGit: true, unchanged: true, ofCopy: closedTo("none"), wanted: annotations{egress: "none", closed: "true"}},
		"a rule in Git is current":         {fromGit: true, unchanged: true, restored: annotations{egress: "a.test"}, ofCopy: closedTo("none"), wanted: annotations{egress: "a.test"}},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			sandbox := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{UID: "restored", Annotations: tc.restored}}
			w, c := workload.Sandboxes.Wrap(sandbox), workload.Sandboxes.New()
			b, ofCopy := binding.New("seed", "default"), binding.New("seed", "default")
			b.Network, _ = netrule.Of(&sandbox.ObjectMeta, &metav1.ObjectMeta{})
			if ofCopy.Origin, ofCopy.Network = "restored", tc.ofCopy; tc.fromGit {
				ofCopy.Origin = "lost"
			}
			ofCopy.Attach(c.Object())
			if !tc.unchanged {
				b.Diverged = w.Revision()
			}

			KeepNetworkRule(w, c, &b)

			g.Expect(sandbox.Annotations).To(Equal(tc.wanted))
			if !tc.unchanged {
				g.Expect(b.Diverged).To(Equal(w.Revision()), "the rest of the spec must still be held back")
			}
		})
	}
}
