package statussync

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func TestALostCopyNamesABindingThatCameWithTheObject(t *testing.T) {
	g, w := NewWithT(t), workload.Sandboxes.Wrap(&agents.Sandbox{ObjectMeta: metav1.ObjectMeta{UID: "own"}})
	from := func(origin string) string {
		return lostMessage(w, binding.Binding{Binding: seedbed.Binding{Origin: origin}})
	}
	g.Expect(from("own")).NotTo(ContainSubstring(seedbed.BindingAnnotation))
	g.Expect(from("exported")).To(ContainSubstring(seedbed.BindingAnnotation))
}
