package edge

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"strings"

	"go4.org/netipx"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/netrule"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// egressLists is what a caller has asked for in E2B's terms: all is allowed but denyOut, and allowOut beats denyOut.
type egressLists struct {
	AllowOut []string `json:"allowOut,omitempty"`
	DenyOut  []string `json:"denyOut,omitempty"`
}

// egressRequest has the settings that both a create and an update take. The fields that hold raw JSON are read only to refuse them.
type egressRequest struct {
	egressLists
	Rules       map[string]json.RawMessage `json:"rules"`
	EgressProxy map[string]json.RawMessage `json:"egressProxy"`
	DNSServers  []string                   `json:"dnsServers"`
}

var allOfIPv4 = netip.PrefixFrom(netip.IPv4Unspecified(), 0)

// rule returns the value for seedbed.E2BEgressAnnotation, or "" if the request limits nothing. internetAccess may be nil.
func (r *egressRequest) rule(internetAccess *bool) (string, error) {
	const refused = "The setting network.%s cannot be honoured. Seedbed does not %s"
	switch {
	case len(r.Rules) > 0:
		return "", badRequest(refused, "rules", "add headers to a sandbox's outgoing requests")
	case r.EgressProxy != nil:
		return "", badRequest(refused, "egressProxy", "send a sandbox's traffic through a proxy of yours")
	case len(r.DNSServers) > 0:
		return "", badRequest(refused, "dnsServers", "change a sandbox's DNS servers: set dnsConfig in the template")
	case len(r.AllowOut) > netrule.MaxEntries, len(r.DenyOut) > netrule.MaxEntries:
		return "", badRequest("The settings network.allowOut and network.denyOut may each have at most %d entries", netrule.MaxEntries)
	}
	var denied netipx.IPSetBuilder
	deniesAll := isFalse(internetAccess)
	for _, entry := range r.DenyOut {
		prefix, err := netrule.ParseRange(entry)
		if err != nil {
			return "", badRequest("In network.denyOut, which takes no host names, %v", err)
		}
		denied.AddPrefix(prefix)
		deniesAll = deniesAll || prefix == allOfIPv4
	}
	for _, entry := range r.AllowOut {
		if prefix, err := netrule.ParseRange(entry); err == nil {
			denied.RemovePrefix(prefix)
		} else if _, err := netrule.ParseEgress(entry); err != nil || strings.ContainsAny(entry, "!, \t\r\n") || entry == netrule.None {
			return "", badRequest("In network.allowOut, %.100q is not an address, a range such as 203.0.113.0/24, or a host name such as *.example.com", entry)
		} else if !deniesAll {
			return "", badRequest("Host names in network.allowOut need 0.0.0.0/0 in network.denyOut, because all other hosts would be reachable too")
		}
	}
	entries := r.AllowOut
	if !deniesAll {
		excluded, _ := denied.IPSet() // Each prefix is valid.
		if entries = []string{"0.0.0.0/0", "::/0"}; len(excluded.Prefixes()) == 0 {
			return "", nil
		}
		for _, prefix := range excluded.Prefixes() {
			entries = append(entries, "!"+prefix.String())
		}
	}
	egress, err := netrule.ParseEgress(cmp.Or(strings.Join(entries, ","), netrule.None))
	if err != nil {
		return "", badRequest("The rule that network.allowOut and network.denyOut amount to %v", err)
	}
	return egress.String(), nil
}

// storeRule gives a claim or a Sandbox the result of egressRequest.rule.
func storeRule(obj metav1.Object, rule string) {
	if annotations := obj.GetAnnotations(); rule == "" {
		delete(annotations, seedbed.E2BEgressAnnotation)
	} else {
		annotations[seedbed.E2BEgressAnnotation] = rule
	}
}

// updateNetwork replaces a sandbox's egress settings, and answers once they are in force.
func (c *call) updateNetwork(ctx context.Context) (answer, error) {
	request, err := readBody[struct {
		egressRequest
		AllowInternetAccess *bool `json:"allow_internet_access"`
	}](c)
	rule, ruleErr := request.rule(request.AllowInternetAccess)
	if err := cmp.Or(err, ruleErr); err != nil {
		return answer{}, err
	}
	s, err := c.find(ctx)
	switch {
	case err != nil:
		return answer{}, err
	case s.state(c.edge.clock.Now()) == paused:
		return answer{}, failure(http.StatusConflict, "The sandbox is paused: connect to it first")
	case s.unreachable() != nil:
		return answer{}, s.unreachable()
	}
	written, err := c.changeSandbox(ctx, s, func(obj *agents.Sandbox) {
		changed := *cmp.Or(recordOf(obj), s.record)
		changed.Egress, changed.InternetAccess = request.egressLists, request.AllowInternetAccess
		changed.storeOn(obj)
		storeRule(obj, rule)
	})
	if err == nil {
		_, err = c.awaitSpoke(ctx, written, "get its network rule", func(s *sandbox) bool {
			return workload.Admitted(s.workload(), s.binding) && netrule.InForce(s.binding.Network, &s.Status)
		})
	}
	return noContent, err
}
