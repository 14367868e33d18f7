package recovery

import (
	"context"
	"testing"

	. "github.com/onsi/gomega"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/testing/seedtest"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// failing is a Transport that returns the same error for every Seed.
type failing struct {
	transport.Transport
	err error
}

func (f failing) GetByName(context.Context, transport.Ref) (workload.Workload, error) {
	return nil, f.err
}

func TestAnErrorFromASeedDoesNotMeanThatItHasNoCopy(t *testing.T) {
	unserved := &conditions.Cause{Reason: seedbed.ReasonSpokeRefused, Message: "the Seed does not serve the kind"}
	restored := sandboxtest.New("box")
	restored.Annotations = map[string]string{seedbed.RestoredAnnotation: "earlier"}
	for _, err := range []error{transport.ErrNotConnected, unserved, context.DeadlineExceeded} {
		seed, finder := seedtest.New("east", ""), &Finder{Transport: failing{err: err}}
		seed.Status.ClusterID, seed.Status.Capabilities.Kinds = "east", nil
		seed.Status.Conditions[seedbed.SeedResourcesReconciled] = seedbed.SeedCondition{Status: "False", Reason: seedbed.ReasonSeedletMissing}
		finder.ObserveSeed(seed, false)
		NewWithT(t).Expect(finder.FindCopy(t.Context(), workload.Sandboxes, restored)).To(HaveField("Wait", HaveField("Message", ContainSubstring("east"))), "%v", err)
	}

	seed, finder := seedtest.New("east", ""), &Finder{Transport: failing{err: unserved}}
	seed.Status.ClusterID = "east"
	finder.ObserveSeed(seed, false)
	NewWithT(t).Expect(finder.FindCopy(t.Context(), workload.Erdas, restored)).To(HaveField("Wait", BeNil()), "a healthy seedlet has reported that it runs no Erdas")
}
