// Package sandboxtest builds Sandboxes for the tests of pure code.
//
// It is not part of Seedbed's public Go API.
package sandboxtest

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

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

// Conditions returns a Sandbox's conditions as type to "status/reason".
func Conditions(status agents.SandboxStatus) map[string]string {
	conditions := map[string]string{}
	for _, c := range status.Conditions {
		conditions[c.Type] = string(c.Status) + "/" + c.Reason
	}
	return conditions
}
