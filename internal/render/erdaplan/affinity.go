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

func (r *renderer) nodeAffinity(u *unit) *corev1.NodeAffinity {
	if len(u.Affinity) == 0 {
		return nil
	}
	nodes := &corev1.NodeAffinity{}
	var required []corev1.NodeSelectorTerm
	for i, test := range u.Affinity {
		path, term := u.path.Child("affinity").Index(i), nodeTerm(test)
		r.Refuse(validate.Name(path.Child("key"), test.Key, validation.IsQualifiedName)...)
		switch test.Type {
		case erda.NodeRequested:
			required = append(required, term)
		case erda.NodePreferred:
			prefer(nodes, 100, term)
		default:
			r.Refuse(field.NotSupported(path.Child("type"), test.Type, []string{erda.NodePreferred, erda.NodeRequested}))
		}
	}
	if len(required) > 0 {
		nodes.RequiredDuringSchedulingIgnoredDuringExecution = &corev1.NodeSelector{NodeSelectorTerms: required}
	}
	return nodes
}

func nodeTerm(test erda.Affinity) corev1.NodeSelectorTerm {
	requirement := corev1.NodeSelectorRequirement{Key: test.Key, Operator: corev1.NodeSelectorOpDoesNotExist}
	if test.Value != "" {
		requirement.Operator, requirement.Values = corev1.NodeSelectorOpIn, []string{test.Value}
	} else if test.Exist {
		requirement.Operator = corev1.NodeSelectorOpExists
	}
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{requirement}}
}

func prefer(nodes *corev1.NodeAffinity, weight int32, term corev1.NodeSelectorTerm) {
	nodes.PreferredDuringSchedulingIgnoredDuringExecution = append(nodes.PreferredDuringSchedulingIgnoredDuringExecution,
		corev1.PreferredSchedulingTerm{Weight: weight, Preference: term})
}

// spread adds the preferences that every component has, and those of cpu_bound and io_bound.
func spread(c *component, template *corev1.PodTemplateSpec) {
	var apart []corev1.WeightedPodAffinityTerm
	avoid := func(pods labels.Set, topology string) {
		apart = append(apart, corev1.WeightedPodAffinityTerm{Weight: 100, PodAffinityTerm: corev1.PodAffinityTerm{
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
	affinity.PodAntiAffinity = &corev1.PodAntiAffinity{PreferredDuringSchedulingIgnoredDuringExecution: apart}
	prefer(affinity.NodeAffinity, 100, nodeTerm(erda.Affinity{Key: "node-role.kubernetes.io/master"}))
	prefer(affinity.NodeAffinity, 80, nodeTerm(erda.Affinity{Key: "node-role.kubernetes.io/lb"}))
	template.Spec.Affinity = affinity
}
