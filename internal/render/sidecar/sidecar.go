// Package sidecar adds to a Pod the runtimes that a spoke's admin has configured, in
// the format of OpenKruise Agents. It is pure.
package sidecar

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/resources"
)

// ConfigMapName is that of the ConfigMap whose data is a Config.
const ConfigMapName = "sandbox-injection-config"

// Config holds each runtime's JSON under its name.
type Config map[string]string

// formerKeys maps the keys that the format began with to the runtimes' names.
var formerKeys = map[string]string{"agent-runtime-config": agents.RuntimeAgent, "csi-config": agents.RuntimeCSI}

type runtime struct {
	// MainContainer gives the Pod's first container its env, volumeMounts and postStart.
	MainContainer  corev1.Container   `json:"mainContainer"`
	Sidecars       []corev1.Container `json:"csiSidecar"`
	Volumes        []corev1.Volume    `json:"volume"`
	InitContainers []corev1.Container `json:"initContainers"`
	Containers     []corev1.Container `json:"containers"`
	Labels         map[string]string  `json:"labels"`
	Annotations    map[string]string  `json:"annotations"`
}

// Names lists the runtimes that can be used. The error names those that cannot.
func (c Config) Names() (names []string, err error) {
	keys := c.keys()
	for _, name := range slices.Sorted(maps.Keys(keys)) {
		if _, broken := c.decode(keys[name]); broken != nil {
			err = errors.Join(err, broken)
		} else {
			names = append(names, name)
		}
	}
	return names, err
}

// Requests returns the most that each runtime adds to a Pod's, for those that add any.
func (c Config) Requests() map[string]seedbed.Amounts {
	requests := map[string]seedbed.Amounts{}
	for name, key := range c.keys() {
		if r, err := c.decode(key); err == nil {
			added := resources.OfTemplate(&corev1.PodSpec{InitContainers: slices.Concat(r.Sidecars, r.InitContainers), Containers: r.Containers})
			if delete(added, corev1.ResourcePods); len(added) > 0 {
				requests[name] = added
			}
		}
	}
	return requests
}

// keys maps each runtime's name to its key.
func (c Config) keys() map[string]string {
	keys := map[string]string{}
	for key := range c {
		if name := cmp.Or(formerKeys[key], key); name == key || keys[name] == "" {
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

// Inject adds the named runtimes: agent-runtime, then csi, then the rest in the order given.
func (c Config) Inject(pod *corev1.Pod, names []string) error {
	keys, done := c.keys(), map[string]bool{}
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
