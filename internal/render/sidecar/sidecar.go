// Package sidecar injects runtimes into a Pod. A runtime is a set of sidecar containers and volumes that a spoke's admin has
// configured, in the format of OpenKruise Agents. The package makes no API calls.
package sidecar

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// ConfigMapName is the name of the ConfigMap that holds the Config.
const ConfigMapName = "sandbox-injection-config"

// Config maps the name of each runtime to its definition in JSON.
type Config map[string]string

// legacyKeys maps the keys that early versions of the format used to the names of their runtimes.
var legacyKeys = map[string]string{"agent-runtime-config": agents.RuntimeAgent, "csi-config": agents.RuntimeCSI}

type runtime struct {
	// MainContainer holds the env, volumeMounts and postStart hook to add to the Pod's first container.
	MainContainer  corev1.Container   `json:"mainContainer"`
	Sidecars       []corev1.Container `json:"csiSidecar"`
	Volumes        []corev1.Volume    `json:"volume"`
	InitContainers []corev1.Container `json:"initContainers"`
	Containers     []corev1.Container `json:"containers"`
	Labels         map[string]string  `json:"labels"`
	Annotations    map[string]string  `json:"annotations"`
}

// Names returns the sorted names of the valid runtimes. The error names the runtimes that cannot be decoded.
func (c Config) Names() (names []string, err error) {
	keys := c.keysByName()
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if _, decodeErr := c.decode(keys[name]); decodeErr != nil {
			err = errors.Join(err, decodeErr)
		} else {
			names = append(names, name)
		}
	}
	return names, err
}

// Has reports whether the admin has configured a runtime, even if its definition is not valid.
func (c Config) Has(name string) bool { return c.keysByName()[name] != "" }

// Requests returns, for each runtime, the most that it can add to a Pod's resource requests. It omits runtimes that add
// nothing.
func (c Config) Requests() map[string]seedbed.Amounts {
	requests := map[string]seedbed.Amounts{}
	for name, key := range c.keysByName() {
		if r, err := c.decode(key); err == nil {
			added := resources.OfTemplate(&corev1.PodSpec{InitContainers: slices.Concat(r.Sidecars, r.InitContainers), Containers: r.Containers})
			delete(added, corev1.ResourcePods)
			if len(added) > 0 {
				requests[name] = added
			}
		}
	}
	return requests
}

// keysByName maps the name of each runtime to its key in the Config. A key that equals the name takes precedence over a legacy
// key.
func (c Config) keysByName() map[string]string {
	keys := map[string]string{}
	for key := range c {
		if name := cmp.Or(legacyKeys[key], key); name == key || keys[name] == "" {
			keys[name] = key
		}
	}
	return keys
}

func (c Config) decode(key string) (*runtime, error) {
	var r *runtime
	if err := yaml.UnmarshalStrict([]byte(c[key]), &r); err != nil {
		return nil, fmt.Errorf("key %s: %w", key, err)
	}
	if r == nil {
		return nil, fmt.Errorf("key %s is empty", key)
	}
	return r, nil
}

// Inject adds the named runtimes to a Pod. agent-runtime and csi come first, followed by the others in the given order.
func (c Config) Inject(pod *corev1.Pod, names []string) error {
	keys, done := c.keysByName(), map[string]bool{}
	for _, name := range slices.Concat([]string{agents.RuntimeAgent, agents.RuntimeCSI}, names) {
		if done[name] || !slices.Contains(names, name) {
			continue
		}
		done[name] = true
		if keys[name] == "" {
			return fmt.Errorf("spec.runtimes: the spoke has no runtime %s: its admin must add it to the ConfigMap %s", name, ConfigMapName)
		}
		r, err := c.decode(keys[name])
		if err == nil {
			err = r.inject(pod)
		}
		if err != nil {
			return fmt.Errorf("spec.runtimes: runtime %s: %w", name, err)
		}
	}
	return nil
}

func (r *runtime) inject(pod *corev1.Pod) error {
	spec := &pod.Spec
	nameIsTaken := func(added corev1.Container) bool {
		return slices.ContainsFunc(slices.Concat(spec.InitContainers, spec.Containers), func(c corev1.Container) bool { return c.Name == added.Name })
	}
	if slices.ContainsFunc(r.Sidecars, nameIsTaken) {
		return nil // The template already includes this runtime.
	}
	added := slices.Concat(r.InitContainers, r.Containers)
	if i := slices.IndexFunc(added, nameIsTaken); i >= 0 {
		return fmt.Errorf("the Pod already has a container %s: rename that container", added[i].Name)
	}
	for _, volume := range r.Volumes {
		switch i := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == volume.Name }); {
		case i < 0 && volume.EmptyDir == nil && mountsVolume(spec, volume.Name):
			// Admission has never checked that the tenant may access this volume.
			return fmt.Errorf("the Pod mounts the runtime's own volume %s: remove that mount", volume.Name)
		case i < 0:
			spec.Volumes = append(spec.Volumes, volume)
		case !equality.Semantic.DeepEqual(spec.Volumes[i], volume):
			// The sidecar would mount a volume that the tenant has chosen.
			return fmt.Errorf("the Pod already has another volume %s: rename that volume", volume.Name)
		}
	}
	r.extendMainContainer(&spec.Containers[0])
	spec.InitContainers = slices.Concat(spec.InitContainers, r.Sidecars, r.InitContainers)
	spec.Containers = append(spec.Containers, r.Containers...)
	pod.Labels, pod.Annotations = labels.Merge(r.Labels, pod.Labels), labels.Merge(r.Annotations, pod.Annotations)
	return nil
}

func mountsVolume(pod *corev1.PodSpec, volume string) bool {
	return slices.ContainsFunc(slices.Concat(pod.InitContainers, pod.Containers), func(c corev1.Container) bool {
		return slices.ContainsFunc(c.VolumeMounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume }) ||
			slices.ContainsFunc(c.VolumeDevices, func(device corev1.VolumeDevice) bool { return device.Name == volume })
	})
}

// extendMainContainer adds the runtime's variables, mounts and postStart hook to a container. The container's own variables and
// mounts take precedence.
func (r *runtime) extendMainContainer(main *corev1.Container) {
	for _, env := range r.MainContainer.Env {
		if !slices.ContainsFunc(main.Env, func(own corev1.EnvVar) bool { return own.Name == env.Name }) {
			main.Env = append(main.Env, env)
		}
	}
	for _, mount := range r.MainContainer.VolumeMounts {
		if !slices.ContainsFunc(main.VolumeMounts, func(own corev1.VolumeMount) bool { return own.MountPath == mount.MountPath }) {
			main.VolumeMounts = append(main.VolumeMounts, mount)
		}
	}
	if r.MainContainer.Lifecycle == nil || r.MainContainer.Lifecycle.PostStart == nil {
		return
	}
	if main.Lifecycle == nil {
		main.Lifecycle = &corev1.Lifecycle{}
	}
	switch own, hook := main.Lifecycle.PostStart, r.MainContainer.Lifecycle.PostStart; {
	case own == nil:
		main.Lifecycle.PostStart = hook
	case own.Exec != nil && hook.Exec != nil: // The runtime's hook runs the command that follows "--".
		own.Exec.Command = slices.Concat(hook.Exec.Command, []string{"--"}, own.Exec.Command)
	}
}
