package recovery

import (
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// KeepNetworkRule narrows a restored Sandbox's network rule to its copy's, which may be a later one. Marking the spec as Diverged is not
// enough, because any change ends that, even a timer that a request has extended. The rule is never widened, because a spoke may lie.
// c may be nil.
func KeepNetworkRule(w, c workload.Workload, b *binding.Binding) {
	sandbox := workload.AsSandbox(w)
	if sandbox == nil || c == nil {
		return
	}
	ofCopy, _ := binding.Of(c.Object())
	// A rule in Git is current. A manifest with none would have left alone a rule that someone had added with "kubectl annotate".
	fromGitWithoutRule := ofCopy.Origin != Origin(sandbox) && b.Network.Egress == ""
	if ofCopy.Network == b.Network || (b.Diverged != w.Revision() && !fromGitWithoutRule) {
		return
	}
	limit := ofCopy.Network
	if _, err := netrule.ParseEgress(limit.Egress); limit.Egress != "" && err != nil {
		limit.Egress = netrule.None
	}
	workload.EditSpec(w, b, func() { netrule.Narrow(&sandbox.ObjectMeta, b.Network, limit) })
}
