// Package nodematch decides whether nodes satisfy a Pod's nodeSelector, required node affinity and nodeName, when only some of
// the nodes' labels are known. It makes no API calls.
package nodematch

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/seedbed-dev/seedbed/internal/digest"
)

// NameKey is the key under which a node's name is listed among its labels.
const NameKey = metav1.ObjectNameField

// MaxValues limits the number of keys and values in the node selectors and required node affinities of one workload. The limit is
// needed because they are matched against every Seed while other workloads wait.
const MaxValues = 1000

// NameValue returns a node's name as a valid label value.
func NameValue(name string) string { return digest.Shorten(name, validation.LabelValueMaxLength) }

// Match says whether nodes are known to satisfy a Constraint. A greater value is better.
type Match int

// The values of Match.
const (
	No Match = iota
	// Maybe means that the result depends on a label whose value is not known.
	Maybe
	Yes
)

// Constraint is what one Pod requires of its node.
type Constraint struct {
	// Text describes the whole constraint for messages. Constraints with the same Text match the same nodes.
	Text string
	// Tolerations are the Pod's own tolerations, and Assigned means that the Pod has a nodeName. Either can let the Pod run on a
	// node that accepts no other Pod of its datacenter.
	Tolerations []corev1.Toleration
	Assigned    bool

	selector, name []requirement
	// terms are the node affinity's terms, of which one must match. It is nil if the Pod has no required node affinity.
	terms [][]requirement
	size  int
}

// requirement is one condition on a label. parsed is nil if it is malformed. As in kube-scheduler, it then matches no node.
type requirement struct {
	key    string
	parsed *labels.Requirement
}

var operators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn: selection.In, corev1.NodeSelectorOpNotIn: selection.NotIn,
	corev1.NodeSelectorOpExists: selection.Exists, corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt: selection.GreaterThan, corev1.NodeSelectorOpLt: selection.LessThan,
}

// Of returns a Pod's constraint, or nil if the Pod can run on any node.
func Of(pod *corev1.PodSpec) *Constraint {
	c := &Constraint{Tolerations: pod.Tolerations, Assigned: pod.NodeName != ""}
	for _, key := range slices.Sorted(maps.Keys(pod.NodeSelector)) {
		c.selector = append(c.selector, c.parse(key, selection.Equals, pod.NodeSelector[key]))
	}
	if c.Assigned {
		c.name = append(c.name, c.parse(NameKey, selection.Equals, NameValue(pod.NodeName)))
	}
	if affinity := pod.Affinity; affinity != nil && affinity.NodeAffinity != nil && affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution != nil {
		for _, term := range affinity.NodeAffinity.RequiredDuringSchedulingIgnoredDuringExecution.NodeSelectorTerms {
			c.terms = append(c.terms, c.parseTerm(term))
		}
	}
	if c.size == 0 {
		return nil
	}
	c.Text = c.describe()
	return c
}

func (c *Constraint) parseTerm(term corev1.NodeSelectorTerm) (all []requirement) {
	for _, expression := range term.MatchExpressions {
		all = append(all, c.parse(expression.Key, operators[expression.Operator], expression.Values...))
	}
	for _, expression := range term.MatchFields {
		var names []string
		for _, name := range expression.Values {
			names = append(names, NameValue(name))
		}
		all = append(all, c.parse(expression.Key, operators[expression.Operator], names...))
	}
	// An empty term matches no node.
	if len(all) == 0 {
		all = append(all, c.parse("", ""))
	}
	return all
}

func (c *Constraint) parse(key string, operator selection.Operator, values ...string) requirement {
	if c.size += 1 + len(values); c.size > MaxValues {
		return requirement{key: key}
	}
	parsed, err := labels.NewRequirement(key, operator, values)
	if err != nil {
		return requirement{key: key}
	}
	return requirement{key: key, parsed: parsed}
}

func (c *Constraint) describe() string {
	join := func(all []requirement) string {
		var parts []string
		for _, r := range all {
			if r.parsed == nil {
				parts = append(parts, fmt.Sprintf("a malformed requirement on %q", r.key))
			} else {
				parts = append(parts, r.parsed.String())
			}
		}
		return strings.Join(parts, ",")
	}
	var parts, terms []string
	if len(c.selector) > 0 {
		parts = append(parts, "nodeSelector "+join(c.selector))
	}
	if c.Assigned {
		parts = append(parts, "nodeName "+join(c.name))
	}
	for _, term := range c.terms {
		terms = append(terms, join(term))
	}
	if len(terms) > 0 {
		parts = append(parts, "node affinity "+strings.Join(terms, " or "))
	}
	return strings.Join(parts, " and ")
}

// CheckSize returns an error if the constraints of one workload together exceed MaxValues. Any of the constraints may be nil.
func CheckSize(constraints []*Constraint) error {
	size := 0
	for _, c := range constraints {
		if c != nil {
			size += c.size
		}
	}
	if size > MaxValues {
		return fmt.Errorf("the workload's nodeSelector and required node affinity have %d keys and values, but the limit is %d", size, MaxValues)
	}
	return nil
}

// Nodes is what is known about the labels of a set of similar nodes.
type Nodes struct {
	// Common and Own together are the labels that the nodes are known to have.
	Common, Own map[string]string
	// Unlisted holds the sorted keys of the labels that have too many different values among the nodes to be listed.
	Unlisted []string
	// Incomplete means that the nodes may also have any other label.
	Incomplete bool
}

// Has implements labels.Labels.
func (n *Nodes) Has(key string) bool {
	_, has := n.Lookup(key)
	return has
}

// Get implements labels.Labels.
func (n *Nodes) Get(key string) string {
	value, _ := n.Lookup(key)
	return value
}

// Lookup implements labels.Labels.
func (n *Nodes) Lookup(key string) (string, bool) {
	if value, has := n.Own[key]; has {
		return value, true
	}
	value, has := n.Common[key]
	return value, has
}

// Match reports whether the nodes satisfy the constraint. It skips the keys of the Pod's nodeSelector that are also in
// datacenterSelector, because the datacenter's values replace the Pod's.
func (c *Constraint) Match(nodes *Nodes, datacenterSelector map[string]string) Match {
	match := matchAll(c.name, nodes)
	for _, r := range c.selector {
		if _, replaced := datacenterSelector[r.key]; !replaced {
			match = min(match, r.match(nodes))
		}
	}
	if c.terms == nil || match == No {
		return match
	}
	best := No
	for _, term := range c.terms {
		best = max(best, matchAll(term, nodes))
	}
	return min(match, best)
}

// Overridden reports whether a datacenter's nodeSelector would replace a value in the Pod's nodeSelector with a different value.
func (c *Constraint) Overridden(datacenterSelector map[string]string) bool {
	return slices.ContainsFunc(c.selector, func(r requirement) bool {
		_, replaced := datacenterSelector[r.key]
		return replaced && r.match(&Nodes{Common: datacenterSelector}) == No
	})
}

func matchAll(all []requirement, nodes *Nodes) Match {
	match := Yes
	for i := 0; i < len(all) && match != No; i++ {
		match = min(match, all[i].match(nodes))
	}
	return match
}

func (r requirement) match(nodes *Nodes) Match {
	_, unlisted := slices.BinarySearch(nodes.Unlisted, r.key)
	switch {
	case r.parsed == nil:
		return No
	case unlisted && r.parsed.Operator() == selection.NotIn:
		return Yes // The nodes have many different values, and a Pod excludes only a few.
	case unlisted, nodes.Incomplete && !nodes.Has(r.key):
		return Maybe
	case r.parsed.Matches(nodes):
		return Yes
	}
	return No
}
