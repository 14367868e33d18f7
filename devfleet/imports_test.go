package devfleet

import (
	"os/exec"
	"testing"

	. "github.com/onsi/gomega"
)

// Users import this package into their own test suites, so its dependencies add to their build times.
func TestDoesNotDependOnEtcdServerOrHelm(t *testing.T) {
	NewWithT(t).Expect(exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()).To(And(
		ContainSubstring("k8s.io/client-go/rest"),
		Not(ContainSubstring("go.etcd.io/etcd/server")), Not(ContainSubstring("helm.sh/")),
	))
}
