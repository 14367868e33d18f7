package erdaplan

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

// transportProtocol returns a port's protocol for a Service. Any protocol other than UDP and SCTP, such as HTTP, is assumed to
// run over TCP.
func transportProtocol(port erda.Port) corev1.Protocol {
	if protocol := corev1.Protocol(strings.ToUpper(port.Protocol)); protocol == corev1.ProtocolUDP || protocol == corev1.ProtocolSCTP {
		return protocol
	}
	return corev1.ProtocolTCP
}

// firstTCPPort returns the component's first TCP port, or zero if it has none.
func (c *component) firstTCPPort() int32 {
	for _, port := range c.spec.Network.ServiceDiscovery {
		if transportProtocol(port) == corev1.ProtocolTCP {
			return port.Port
		}
	}
	return 0
}

func (r *renderer) addService(c *component) {
	list := c.path.Child("network", "serviceDiscovery")
	var ports []corev1.ServicePort
	for i, entry := range c.spec.Network.ServiceDiscovery {
		protocol := strings.ToLower(cmp.Or(entry.Protocol, "tcp"))
		r.AddErrors(validate.Port(list.Index(i).Child("port"), entry.Port)...)
		r.AddErrors(validate.Name(list.Index(i).Child("protocol"), protocol, validation.IsValidPortName)...)
		port := corev1.ServicePort{Name: fmt.Sprintf("%s-%d", protocol, entry.Port), Protocol: transportProtocol(entry), Port: entry.Port, TargetPort: intstr.FromInt32(entry.Port)}
		if !slices.ContainsFunc(ports, func(other corev1.ServicePort) bool { return other.Port == port.Port && other.Protocol == port.Protocol }) {
			ports = append(ports, port)
		}
	}
	if len(ports) == 0 {
		return
	}
	slices.SortStableFunc(ports, func(a, b corev1.ServicePort) int { return cmp.Compare(a.Port, b.Port) })
	r.Add(plan.Main, list, &corev1.Service{
		ObjectMeta: r.metadata(&c.unit, c.name), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeClusterIP, Selector: c.selector(), Ports: ports},
	})
}

func (r *renderer) addIngress(c *component) {
	rules := slices.Concat(r.portRules(c), r.endpointRules(c))
	annotations := r.parseNestedAnnotations(c, erda.IngressAnnotations)
	if c.mesh.TrafficSecurity.Mode != "" {
		r.addUnitNote(&c.unit, c.meshPath.Child("trafficSecurity"), "traffic is not encrypted")
	}
	if len(rules) == 0 {
		return
	}
	var hosts []string
	for _, rule := range rules {
		if !slices.Contains(hosts, rule.Host) {
			hosts = append(hosts, rule.Host)
		}
	}
	metadata := r.metadata(&c.unit, c.name)
	metadata.Annotations = annotations
	r.Add(plan.Main, c.path.Child("network"), &networkingv1.Ingress{
		ObjectMeta: metadata, Spec: networkingv1.IngressSpec{Rules: rules, TLS: []networkingv1.IngressTLS{{Hosts: hosts}}},
	})
}

func (r *renderer) portRules(c *component) (rules []networkingv1.IngressRule) {
	for i, entry := range c.spec.Network.ServiceDiscovery {
		switch path := c.path.Child("network", "serviceDiscovery").Index(i); {
		case entry.Domain == "" && entry.Path != "":
			r.addUnitNote(&c.unit, path.Child("path"), "a path needs a domain")
		case entry.Domain == "":
		case transportProtocol(entry) != corev1.ProtocolTCP:
			r.AddErrors(field.Forbidden(path.Child("domain"), "an Ingress can route only to TCP ports"))
		default:
			rules = append(rules, r.ingressRule(c, path, entry, networkingv1.PathTypeImplementationSpecific))
		}
	}
	return rules
}

func (r *renderer) endpointRules(c *component) (rules []networkingv1.IngressRule) {
	for i, endpoint := range c.mesh.Endpoints {
		path, route := c.meshPath.Child("endpoints").Index(i), erda.Port{Port: c.firstTCPPort(), Domain: endpoint.Domain, Path: cmp.Or(endpoint.Path, "/")}
		switch {
		case route.Port == 0:
			r.AddErrors(field.Forbidden(path, "an endpoint needs a TCP port in serviceDiscovery"))
		case strings.HasSuffix(route.Domain, ".*"):
			r.addUnitNote(&c.unit, path, "the domain ends in .*, and a Seed has no base domain to complete it with")
		default:
			rules = append(rules, r.ingressRule(c, path, route, networkingv1.PathTypePrefix))
		}
		if cmp.Or(endpoint.BackendPath, route.Path) != route.Path {
			r.addUnitNote(&c.unit, path.Child("backend_path"), "paths are not rewritten")
		}
		if len(endpoint.Policies.CORS) > 0 {
			r.addUnitNote(&c.unit, path.Child("policies", "cors"), "no CORS headers are added")
		}
		if len(endpoint.Policies.RateLimit) > 0 {
			r.addUnitNote(&c.unit, path.Child("policies", "rateLimit"), "rates are not limited")
		}
	}
	return rules
}

func (r *renderer) ingressRule(c *component, path *field.Path, route erda.Port, match networkingv1.PathType) networkingv1.IngressRule {
	r.AddErrors(validate.Name(path.Child("domain"), strings.TrimPrefix(route.Domain, "*."), validation.IsDNS1123Subdomain)...)
	if route.Path != "" && !strings.HasPrefix(route.Path, "/") {
		r.AddErrors(field.Invalid(path.Child("path"), route.Path, "must start with /"))
	}
	backend := networkingv1.IngressBackend{Service: &networkingv1.IngressServiceBackend{Name: c.name, Port: networkingv1.ServiceBackendPort{Number: route.Port}}}
	return networkingv1.IngressRule{Host: route.Domain, IngressRuleValue: networkingv1.IngressRuleValue{
		HTTP: &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{Path: route.Path, PathType: &match, Backend: backend}}},
	}}
}
