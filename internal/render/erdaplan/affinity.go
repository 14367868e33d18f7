package erdaplan

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

func (r *renderer) nodeAffinity(u *unit) *corev1.Affinity {
	if len(u.Affinity) == 0 {
		return nil
	}
	nodes := &corev1.NodeAffinity{}
	var required []corev1.NodeSelectorTerm
	for i, rule := range u.Affinity {
		path, term := u.path.Child("affinity").Index(i), nodeTerm(rule)
		r.AddErrors(validate.Name(path.Child("key"), rule.Key, validation.IsQualifiedName)...)
		switch rule.Type {
		case erda.NodeRequested:
			required = append(required, term)
		case erda.NodePreferred:
			prefer(nodes, 100, term)
		default:
			r.AddErrors(field.NotSupported(path.Child("type"), rule.Type, []string{erda.NodePreferred, erda.NodeRequested}))
		}
	}
	if len(required) > 0 {
		nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: required}
	}
	return &corev1.Affinity{NodeAffinity: nodes}
}

func nodeTerm(rule erda.Affinity) corev1.NodeSelectorTerm {
	requirement := corev1.NodeSelectorRequirement{Key: rule.Key, Operator: corev1.NodeSelectorOpDoesNotExist}
	if rule.Value != "" {
		requirement.Operator, requirement.Values = corev1.NodeSelectorOpIn, []string{rule.Value}
	} else if rule.Exist {
		requirement.Operator = corev1.NodeSelectorOpExists
	}
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}}
}

func prefer(nodes *corev1.NodeAffinity, weight int32, term corev1.NodeSelectorTerm) {
	nodes.PreferredDuringSchedulingIgnoredDuringExecution = append(nodes.PreferredDuringSchedulingIgnoredDuringExecution,
		corev1.PreferredSchedulingTerm{Weight: weight, Preference: term})
}

// addSchedulingPreferences makes a component's Pods prefer different nodes and zones, and nodes that are neither masters nor
// load balancers. Pods with the label cpu_bound or io_bound also avoid other Pods with that label. A PerNode component gets the
// labels, but no preferences.
func addSchedulingPreferences(c *component, template *corev1.PodTemplateSpec) {
	var antiAffinity []corev1.WeightedPodAffinityTerm
	avoid := func(pods labels.Set, topology string) {
		antiAffinity = append(antiAffinity, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
			LabelSelector: &metav1.LabelSelector{MatchLabels: pods}, TopologyKey: topology,
		}})
	}
	for _, key := range []string{erda.CPUBound, erda.IOBound} {
		if c.labels.Has(key) {
			template.Labels["erda/"+key] = "true"
			avoid(labels.Set{"erda/" + key: "true"}, corev1.LabelHostname)
		}
	}
	if c.spec.Workload == erda.PerNode {
		return
	}
	avoid(c.selector(), corev1.LabelHostname)
	avoid(c.selector(), corev1.LabelTopologyZone)

	affinity := cmp.Or(template.Spec.Affinity, &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{}})
	affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: antiAffinity}
	prefer(affinity.NodeAffinity, 100, nodeTerm(erda.Affinity{Key: "node-role.kubernetes.io/master"}))
	prefer(affinity.NodeAffinity, 80, nodeTerm(erda.Affinity{Key: "node-role.kubernetes.io/lb"}))
	template.Spec.Affinity = affinity
}
