// Package netrule reads the network rule of one Sandbox. It makes no API calls.
//
// The hub records the rule in the binding (sandbox.go). The seedlet puts it on the Pod (pod.go), and internal/render/isolation turns it into
// a NetworkPolicy. Host names are served by spoke/egress, and internal/netcheck finds out when the network plugin has applied a rule.
package netrule

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unicode"

	"go4.org/netipx"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// None is the egress rule that allows nothing.
const None = "none"

// These limit one annotation. Each exclusion splits a range into many in the NetworkPolicy.
const (
	MaxEntries    = 256
	MaxExclusions = 64
	maxLength     = 16 << 10
)

// Egress is what a Sandbox may reach. It must not be modified.
type Egress struct {
	allowed, excluded *netipx.IPSet
	// names is sorted. An entry that starts with "*." covers the names below it, at any depth.
	names []string
}

// ReadEgress reads a rule that the hub has admitted. One that is malformed allows nothing.
func ReadEgress(value string) *Egress {
	if egress, err := parseEntries(text.List(value)); err == nil {
		return egress
	}
	return &Egress{allowed: &netipx.IPSet{}, excluded: &netipx.IPSet{}}
}

// ParseEgress reads and validates a rule that a user has written.
func ParseEgress(value string) (*Egress, error) {
	entries := text.List(value)
	switch exclusions := strings.Count(value, "!"); {
	case len(entries) == 0:
		return nil, fmt.Errorf("must be %q, or a list of address ranges and host names", None)
	case len(entries) > MaxEntries || exclusions > MaxExclusions || len(value) > maxLength:
		return nil, fmt.Errorf("may have at most %d entries, of which %d may be exclusions, in %d KiB", MaxEntries, MaxExclusions, maxLength>>10)
	case exclusions == len(entries):
		return nil, errors.New("has only exclusions: to allow all other addresses, add 0.0.0.0/0 and ::/0")
	}
	return parseEntries(entries)
}

func parseEntries(entries []string) (*Egress, error) {
	var (
		allowed, excluded netipx.IPSetBuilder
		names             []string
	)
	if slices.Equal(entries, []string{None}) {
		entries = nil
	}
	for _, entry := range entries {
		rest, isExclusion := strings.CutPrefix(entry, "!")
		switch prefix, err := ParseRange(rest); {
		case err == nil && isExclusion:
			excluded.AddPrefix(prefix)
		case err == nil:
			allowed.AddPrefix(prefix)
		case entry == None:
			return nil, fmt.Errorf("%q cannot be combined with other entries", None)
		case isExclusion, !LooksLikeName(entry):
			return nil, err
		case !isName(entry):
			return nil, fmt.Errorf("%.100q is not a host name such as example.com or *.example.com, with no scheme, port or path", entry)
		default:
			names = append(names, normalize(entry))
		}
	}
	return newEgress(&allowed, &excluded, names), nil
}

func newEgress(allowed, excluded *netipx.IPSetBuilder, names []string) *Egress {
	e := &Egress{names: slices.Compact(slices.Sorted(slices.Values(names)))}
	// A builder fails only for an invalid prefix.
	e.allowed, _ = allowed.IPSet()
	e.excluded, _ = excluded.IPSet()
	return e
}

// ParseRange reads an address or a CIDR range. It refuses a range such as 10.1.2.3/8, whose author may have meant a much smaller one.
func ParseRange(entry string) (netip.Prefix, error) {
	prefix, err := netip.ParsePrefix(entry)
	if address, addressErr := netip.ParseAddr(entry); addressErr == nil && address.Zone() == "" {
		prefix, err = netip.PrefixFrom(address, address.BitLen()), nil
	}
	switch {
	case err != nil, prefix.Addr().Is4In6():
		return prefix, fmt.Errorf("%.100q is not an address, or a range such as 203.0.113.0/24", entry)
	case prefix != prefix.Masked():
		return prefix, fmt.Errorf("%q has more address than its range: write %s, or %s for one address", entry, prefix.Masked(), prefix.Addr())
	}
	return prefix, nil
}

// LooksLikeName reports whether an entry was meant as a host name, and not as an address.
func LooksLikeName(entry string) bool {
	return strings.Count(entry, ":") < 2 && strings.ContainsFunc(entry, func(r rune) bool { return unicode.IsLetter(r) || r == '*' })
}

// isName needs a dot, so that a word such as "off" is no host, and a last label that is not a number.
func isName(entry string) bool {
	name, wildcard := strings.CutPrefix(normalize(entry), "*.")
	last := name[strings.LastIndex(name, ".")+1:]
	return len(validation.IsDNS1123Subdomain(name)) == 0 && (wildcard || last != name) && strings.ContainsFunc(last, unicode.IsLetter)
}

func normalize(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }

// String returns the rule in the form that ReadEgress reads. Equal rules give the same text.
func (e *Egress) String() string {
	var entries []string
	for _, prefix := range e.allowed.Prefixes() {
		entries = append(entries, prefix.String())
	}
	if entries = append(entries, e.names...); len(entries) == 0 {
		return None
	}
	for _, prefix := range e.excluded.Prefixes() {
		entries = append(entries, "!"+prefix.String())
	}
	return strings.Join(entries, ",")
}

// Intersect returns what both rules allow. nil stands for no rule.
func Intersect(a, b *Egress) *Egress {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	var allowed, excluded netipx.IPSetBuilder
	allowed.AddSet(a.allowed)
	allowed.Intersect(b.allowed)
	excluded.AddSet(a.excluded)
	excluded.AddSet(b.excluded)
	return newEgress(&allowed, &excluded, slices.DeleteFunc(slices.Concat(a.names, b.names), func(name string) bool { return !a.covers(name) || !b.covers(name) }))
}

// Ranges returns the addresses that the Sandbox may connect to directly, as far as they are within the given ones.
func (e *Egress) Ranges(within *netipx.IPSet) *netipx.IPSet {
	var ranges netipx.IPSetBuilder
	ranges.AddSet(e.allowed)
	ranges.RemoveSet(e.excluded)
	ranges.Intersect(within)
	set, _ := ranges.IPSet() // It was built from valid sets.
	return set
}

// ResolvesAnyName reports whether the rule starts from the whole internet, and so leaves DNS open.
func (e *Egress) ResolvesAnyName() bool {
	return e.allowed.ContainsPrefix(netip.PrefixFrom(netip.IPv4Unspecified(), 0))
}

// NeedsProxy reports whether the rule has host names that only the egress proxy can tell from others.
func (e *Egress) NeedsProxy() bool { return len(e.names) > 0 && !e.ResolvesAnyName() }

// AllowsName reports whether the rule lists a host name that a Sandbox has asked for.
func (e *Egress) AllowsName(name string) bool {
	// Underscores occur in real host names.
	return isName(strings.ReplaceAll(name, "_", "x")) && !strings.Contains(name, "*") && e.lists(normalize(name))
}

// Excludes reports whether the rule forbids an address, even if an allowed name leads to it.
func (e *Egress) Excludes(address netip.Addr) bool { return e.excluded.Contains(address) }

// covers reports whether the rule allows every host that another rule's entry stands for.
func (e *Egress) covers(entry string) bool { return e.ResolvesAnyName() || e.lists(entry) }

func (e *Egress) lists(name string) bool {
	return slices.ContainsFunc(e.names, func(entry string) bool {
		suffix, wildcard := strings.CutPrefix(entry, "*")
		return name == entry || (wildcard && strings.HasSuffix(name, suffix))
	})
}
