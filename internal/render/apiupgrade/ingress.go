package apiupgrade

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/utils/ptr"
)

// IngressSpec converts an Ingress's spec to v1. Kubernetes does not publish its own conversion as a library.
func IngressSpec(old *networkingv1beta1.IngressSpec) *networkingv1.IngressSpec {
	spec := &networkingv1.IngressSpec{IngressClassName: old.IngressClassName}
	if old.Backend != nil {
		spec.DefaultBackend = new(convertBackend(*old.Backend))
	}
	for _, tls := range old.TLS {
		spec.TLS = append(spec.TLS, networkingv1.IngressTLS(tls))
	}
	for _, oldRule := range old.Rules {
		rule := networkingv1.IngressRule{Host: oldRule.Host}
		if oldRule.HTTP != nil {
			rule.HTTP = &networkingv1.HTTPIngressRuleValue{}
			for _, path := range oldRule.HTTP.Paths {
				rule.HTTP.Paths = append(rule.HTTP.Paths, networkingv1.HTTPIngressPath{
					Path: path.Path, PathType: (*networkingv1.PathType)(path.PathType), Backend: convertBackend(path.Backend),
				})
			}
		}
		spec.Rules = append(spec.Rules, rule)
	}
	return spec
}

// RepairIngress fills in the pathType, which v1 requires.
func RepairIngress(spec *networkingv1.IngressSpec) {
	for _, rule := range spec.Rules {
		for i := range ptr.Deref(rule.HTTP, networkingv1.HTTPIngressRuleValue{}).Paths {
			path := &rule.HTTP.Paths[i]
			path.PathType = cmp.Or(path.PathType, new(networkingv1.PathTypeImplementationSpecific))
		}
	}
}

func convertBackend(old networkingv1beta1.IngressBackend) networkingv1.IngressBackend {
	if old.Resource != nil {
		return networkingv1.IngressBackend{Resource: old.Resource}
	}
	return networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{
		Name: old.ServiceName, Port: networkingv1.ServiceBackendPort{Name: old.ServicePort.StrVal, Number: old.ServicePort.IntVal},
	}}
}
