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

// envVars is an ordered set of environment variables. Adding a name again replaces its value, but keeps its position.
type envVars struct {
	list  []corev1.EnvVar
	index map[string]int
}

func (v *envVars) add(more ...corev1.EnvVar) {
	if v.index == nil {
		v.index = map[string]int{}
	}
	for _, variable := range more {
		if at, known := v.index[variable.Name]; known {
			v.list[at] = variable
		} else {
			v.index[variable.Name] = len(v.list)
			v.list = append(v.list, variable)
		}
	}
}

// resolve returns the variables. If both X and _X_ are defined, X gets the value of _X_.
func (v *envVars) resolve() []corev1.EnvVar {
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

// environment returns a component's environment variables. A variable that is added later replaces an earlier one with the same
// name.
func (r *renderer) environment(c *component) []corev1.EnvVar {
	var v envVars
	v.add(c.app.Envs...)
	v.add(c.spec.Envs...)
	v.add(r.addressVars(c, "SELF")...)
	v.add(resourceVars(c.Resources)...)
	v.add(r.peerAddressVars(c.spec.DependsOn)...)

	for i, name := range c.spec.DependsOn {
		path := c.path.Child("dependsOn").Index(i)
		switch at := slices.IndexFunc(r.components, func(peer *component) bool { return peer.name == name }); {
		case at < 0:
			r.AddErrors(field.Invalid(path, name, "this Erda has no such component"))
		case len(r.components[at].spec.Network.ServiceDiscovery) == 0:
			r.addUnitNote(&c.unit, path, "the named component has no port, so it has no address variables")
		}
	}
	return v.resolve()
}

// peerAddressVars returns the address variables of all components, not only of those in dependsOn, because existing manifests
// rely on the Erda operator doing so. PerNode and host-network components are included only if they are in dependsOn.
func (r *renderer) peerAddressVars(dependsOn []string) (all []corev1.EnvVar) {
	for _, peer := range r.components {
		if (peer.spec.Workload != erda.PerNode && peer.spec.Network.Type != erda.HostNetwork) || slices.Contains(dependsOn, peer.name) {
			all = append(all, r.addressVars(peer, strings.ToUpper(strings.ReplaceAll(peer.name, "-", "_")))...)
		}
	}
	return all
}

func (r *renderer) addressVars(c *component, prefix string) []corev1.EnvVar {
	if len(c.spec.Network.ServiceDiscovery) == 0 {
		return nil
	}
	main, scheme := c.spec.Network.ServiceDiscovery[0], "http://"
	if c.https {
		scheme = "https://"
	}
	private := corev1.EnvVar{Name: prefix + "_ADDR", Value: fmt.Sprintf("%s.%s.svc.cluster.local:%d", c.name, r.erda.Namespace, main.Port)}
	if main.Domain == "" {
		return []corev1.EnvVar{private}
	}
	return []corev1.EnvVar{private, {Name: prefix + "_PUBLIC_URL", Value: scheme + main.Domain}, {Name: prefix + "_PUBLIC_ADDR", Value: main.Domain}}
}

// resourceVars returns the variables that tell a container its CPU in cores, and its memory in MiB.
func resourceVars(requirements corev1.ResourceRequirements) []corev1.EnvVar {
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
			errs = append(errs, field.Forbidden(path.Child("valueFrom"), "set either value or valueFrom, but not both"))
		}
	}
	return errs
}
