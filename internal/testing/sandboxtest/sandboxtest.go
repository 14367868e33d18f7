// Package sandboxtest builds Sandboxes for unit tests.
package sandboxtest

import (
	"encoding/json"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// New returns a valid Sandbox at generation 1, whose UID is its name.
func New(name string) *agents.Sandbox {
	return &agents.Sandbox{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: name, UID: types.UID(name), Generation: 1},
		Spec: agents.SandboxSpec{Blueprint: agents.Blueprint{
			Template: &runtime.RawExtension{Raw: []byte(`{"spec":{"containers":[{"name":"main","image":"busybox"}]}}`)},
		}},
	}
}

// WithTemplate returns a Sandbox whose Pod template is given in YAML.
func WithTemplate(template string) *agents.Sandbox {
	sandbox := New("box")
	sandbox.Spec.Template.Raw, _ = json.Marshal(Decode[map[string]any](template))
	return sandbox
}

// Conditions maps the type of each of a Sandbox's conditions to "status/reason".
func Conditions(status agents.SandboxStatus) map[string]string {
	conditions := map[string]string{}
	for _, c := range status.Conditions {
		conditions[c.Type] = string(c.Status) + "/" + c.Reason
	}
	return conditions
}

// Decode decodes YAML that is written in a test. It panics if the YAML is invalid or has an unknown field.
func Decode[T any](document string) *T {
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(document), value); err != nil {
		panic(err)
	}
	return value
}
