package erdaplan

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

// variables keeps each name once, in the place where it first came.
type variables struct {
	list  []corev1.EnvVar
	index map[string]int
}

func (v *variables) add(more ...corev1.EnvVar) {
	if v.index == nil {
		v.index = map[string]int{}
	}
	for _, variable := range more {
		if at, known := v.index[variable.Name]; known {
			v.list[at] = variable
		} else {
			v.index[variable.Name], v.list = len(v.list), append(v.list, variable)
		}
	}
}

// final lets each _X_ override X.
func (v *variables) final() []corev1.EnvVar {
	for _, override := range slices.Clone(v.list) {
		name, starts := strings.CutPrefix(override.Name, "_")
		name, ends := strings.CutSuffix(name, "_")
		if at, known := v.index[name]; known && starts && ends {
			override.Name = name
			v.list[at] = override
		}
	}
	return v.list
}

// environment returns a component's variables. What is added later wins.
func (r *renderer) environment(c *component) []corev1.EnvVar {
	var v variables
	v.add(c.app.Envs...)
	v.add(c.spec.Envs...)
	v.add(r.addresses(c, "SELF")...)
	v.add(sizes(c.Resources)...)
	v.add(r.peers(c.spec.DependsOn)...)

	for i, name := range c.spec.DependsOn {
		path := c.path.Child("dependsOn").Index(i)
		switch at := slices.IndexFunc(r.components, func(peer *component) bool { return peer.name == name }); {
		case at < 0:
			r.Refuse(field.Invalid(path, name, "this Erda has no such component"))
		case len(r.components[at].spec.Network.ServiceDiscovery) == 0:
			r.skip(&c.unit, path, "that component has no port, and so no address")
		}
	}
	return v.final()
}

// peers returns the addresses of all components, since manifests rely on the Erda operator
// giving all. That leaves out those that are tied to nodes, unless they are named.
func (r *renderer) peers(named []string) (all []corev1.EnvVar) {
	for _, peer := range r.components {
		if (peer.spec.Workload != erda.PerNode && peer.spec.Network.Type != erda.HostNetwork) || slices.Contains(named, peer.name) {
			all = append(all, r.addresses(peer, strings.ToUpper(strings.ReplaceAll(peer.name, "-", "_")))...)
		}
	}
	return all
}

func (r *renderer) addresses(c *component, prefix string) []corev1.EnvVar {
	if len(c.spec.Network.ServiceDiscovery) == 0 {
		return nil
	}
	main, scheme := c.spec.Network.ServiceDiscovery[0], "http://"
	if c.secure {
		scheme = "https://"
	}
	private := corev1.EnvVar{Name: prefix + "_ADDR", Value: fmt.Sprintf("%s.%s.svc.cluster.local:%d", c.name, r.erda.Namespace, main.Port)}
	if main.Domain == "" {
		return []corev1.EnvVar{private}
	}
	return []corev1.EnvVar{private, {Name: prefix + "_PUBLIC_URL", Value: scheme + main.Domain}, {Name: prefix + "_PUBLIC_ADDR", Value: main.Domain}}
}

// sizes tells a container its CPU in cores, and its memory in MiB.
func sizes(requirements corev1.ResourceRequirements) []corev1.EnvVar {
	request := resources.Of(requirements.Requests)
	limit := resources.Max(request, resources.Of(requirements.Limits))
	cores := func(a seedbed.Amounts) string { return fmt.Sprintf("%.6f", float64(a[corev1.ResourceCPU])/1000) }
	mebibytes := func(a seedbed.Amounts) string { return strconv.FormatInt(a[corev1.ResourceMemory]>>20, 10) }
	return []corev1.EnvVar{
		{Name: "DICE_CPU_REQUEST", Value: cores(request)}, {Name: "DICE_MEM_REQUEST", Value: mebibytes(request)},
		{Name: "DICE_CPU_LIMIT", Value: cores(limit)}, {Name: "DICE_MEM_LIMIT", Value: mebibytes(limit)},
		{Name: "DICE_CPU_ORIGIN", Value: cores(limit)}, {Name: "DICE_MEM_ORIGIN", Value: mebibytes(limit)},
	}
}

func checkEnvs(path *field.Path, envs []corev1.EnvVar) (errs field.ErrorList) {
	for i, env := range envs {
		path := path.Child("envs").Index(i)
		errs = append(errs, validate.Name(path.Child("name"), env.Name, validation.IsRelaxedEnvVarName)...)
		if env.Value != "" && env.ValueFrom != nil {
			errs = append(errs, field.Forbidden(path.Child("valueFrom"), "give this or value, but not both"))
		}
	}
	return errs
}
