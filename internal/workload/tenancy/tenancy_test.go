package tenancy

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func policyWith(annotation, value string) (Policy, error) {
	return PolicyOf(&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{annotation: value}}})
}

func TestEachRuleIsLiftedByItsPermission(t *testing.T) {
	pod, pvc := sandboxtest.Decode[corev1.Pod], sandboxtest.Decode[corev1.PersistentVolumeClaim]
	annotated := func(key string) client.Object {
		return sandboxtest.Decode[networkingv1.Ingress](`metadata: {annotations: {` + key + `: x}}`)
	}
	for wanted, tc := range map[string]struct {
		permission Permission
		object     client.Object
	}{
		"spec.nodeName":          {NodeName, pod(`spec: {nodeName: n1}`)},
		"spec.priorityClassName": {SystemPriority, pod(`spec: {priorityClassName: system-node-critical}`)},
		"spec.volumes[1] would":  {NetworkVolumes, pod(`spec: {volumes: [{emptyDir: {}}, {nfs: {server: 192.0.2.1, path: /}}]}`)},
		"spec.resourceClaims":    {ResourceClaims, pod(`spec: {resourceClaims: [{name: a}]}`)},
		"spec.volumes[0].ephemeral.volumeClaimTemplate.spec.volumeName": {VolumeName, pod(`spec: {volumes: [{ephemeral: {volumeClaimTemplate: {spec: {volumeName: v}}}}]}`)},
		"spec.selector":                 {VolumeName, pvc(`spec: {selector: {}}`)},
		"spec.dataSource":               {VolumeName, pvc(`spec: {dataSourceRef: {name: a}}`)},
		"spec.loadBalancerIP":           {ExternalIPs, sandboxtest.Decode[corev1.Service](`spec: {loadBalancerIP: 192.0.2.1}`)},
		"the Secret's type":             {TokenSecrets, &corev1.Secret{Type: corev1.SecretTypeServiceAccountToken}},
		"the annotation a/server-alias": {IngressSnippets, annotated("a/server-alias")},
		"the annotation a/auth-secret":  {IngressSnippets, annotated("a/auth-secret")},
	} {
		g, subjects := NewWithT(t), []Subject{{"here", tc.object}}
		none, _ := policyWith(seedbed.AllowAnnotation, "")
		g.Expect(none.Check(subjects)).To(MatchError(And(HavePrefix("here: "+wanted), HaveSuffix(tc.permission.Hint()))))
		granted, err := policyWith(seedbed.AllowAnnotation, "tolerations, "+string(tc.permission))
		g.Expect(errors.Join(err, granted.Check(subjects))).To(Succeed())
	}
}

func TestHosts(t *testing.T) {
	policy, _ := policyWith(seedbed.AllowHostsAnnotation, "*.shop.example,one.example")
	for host, allowed := range map[string]bool{
		"one.example": true, "a.b.shop.example": true, "*.shop.example": true,
		"shop.example": false, "workshop.example": false, "a.one.example": false, "*.example": false, "": false,
	} {
		for _, spec := range []networkingv1.IngressSpec{{Rules: []networkingv1.IngressRule{{Host: host}}}, {TLS: []networkingv1.IngressTLS{{Hosts: []string{host}}}}} {
			NewWithT(t).Expect(policy.Check([]Subject{{Object: &networkingv1.Ingress{Spec: spec}}}) == nil).To(Equal(allowed), host)
		}
	}
}

func TestTolerations(t *testing.T) {
	given := *sandboxtest.Decode[[]corev1.Toleration](`[{key: gpu, operator: Exists, effect: NoSchedule}, {key: team, value: a}]`)
	for toleration, within := range map[string]bool{
		`{key: gpu, value: x, effect: NoSchedule}`: true, `{key: team, operator: Equal, value: a, effect: NoExecute}`: true,
		`{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 5}`: true,
		`{key: gpu, operator: Exists}`: false, `{key: team, operator: Exists}`: false, `{key: team, value: b}`: false, `{operator: Exists}`: false,
	} {
		asked := new(Policy).TolerationsToCheck([]Subject{{Object: sandboxtest.Decode[corev1.Pod](`spec: {tolerations: [` + toleration + `]}`)}})
		covered := MissingToleration(asked, given) == ""
		NewWithT(t).Expect(covered).To(Equal(within), toleration)
	}
}

func TestErrorNamesTheInvalidAnnotation(t *testing.T) {
	for annotation, value := range map[string]string{seedbed.AllowAnnotation: "nodename", seedbed.AllowHostsAnnotation: "*example.com", seedbed.AllowEgressAnnotation: "10.0.0.1"} {
		_, err := policyWith(annotation, value)
		NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring(annotation), ContainSubstring(value))))
	}
}
