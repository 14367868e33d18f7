package resources

import (
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestDemandOfAPod(t *testing.T) {
	for name, c := range map[string]struct{ pod, want string }{
		"only a Pod slot":                       {`containers: [{name: a}]`, "pods=1"},
		"containers add up":                     {`containers: [{resources: {requests: {cpu: 1}}}, {resources: {requests: {cpu: 500m, memory: 1Gi}}}]`, "cpu=1500m memory=1Gi pods=1"},
		"a limit counts as a request":           {`containers: [{resources: {requests: {cpu: 1}, limits: {cpu: 2, nvidia.com/gpu: 1}}}]`, "cpu=1 nvidia.com/gpu=1 pods=1"},
		"a request of zero overrides the limit": {`containers: [{resources: {requests: {cpu: 0}, limits: {cpu: 2}}}]`, "pods=1"},
		"the largest init container":            {`{initContainers: [{resources: {limits: {cpu: 3}}}], containers: [{resources: {requests: {cpu: 1}}}]}`, "cpu=3 pods=1"},
		"a sidecar adds to the containers":      {`{initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 3}}}], containers: [{resources: {requests: {cpu: 1}}}]}`, "cpu=4 pods=1"},
		"the Pod's own requests":                {`{resources: {requests: {cpu: 2}, limits: {memory: 1G}}, containers: [{resources: {requests: {cpu: 1}}}]}`, "cpu=2 memory=1G pods=1"},
		"the tenant's overhead is ignored":      {`{overhead: {cpu: -1}, containers: [{resources: {requests: {cpu: 1}}}]}`, "cpu=1 pods=1"},
		"fractions round up":                    {`containers: [{resources: {requests: {cpu: 1n, memory: 1500m}}}]`, "cpu=1m memory=2 pods=1"},
	} {
		t.Run(name, func(t *testing.T) {
			NewWithT(t).Expect(String(OfTemplate(sandboxtest.Decode[corev1.PodSpec](c.pod)))).To(Equal(c.want))
		})
	}
}

func TestInvalidRequestsAndLimitsAreNamed(t *testing.T) {
	for pod, want := range map[string]string{
		`containers: [{resources: {requests: {cpu: -1}}}]`:      "spec.containers[0].resources.requests[cpu]: Invalid value: must not be negative",
		`initContainers: [{resources: {limits: {memory: 9E}}}]`: "spec.initContainers[0].resources.limits[memory]: Invalid value: is more than any node has",
		`resources: {limits: {gpu: 1}}`:                         "such as nvidia.com/gpu",
		`containers: [{resources: {requests: {workloads: 1}}}]`: "requests[workloads]",
		`containers: [{resources: {requests: {pods: 1}}}]`:      "requests[pods]",
	} {
		errs := Check(sandboxtest.Decode[corev1.PodSpec](pod), field.NewPath("spec"))
		NewWithT(t).Expect(errs.ToAggregate()).To(MatchError(ContainSubstring(want)))
	}
}

func TestHugeQuantitiesDoNotOverflow(t *testing.T) {
	list := sandboxtest.Decode[corev1.ResourceList](`{cpu: 9E, memory: "1e400", pods: -1}`)
	NewWithT(t).Expect(Of(*list)).To(Equal(seedbed.Amounts{"cpu": Limit, "memory": Limit, "pods": 0}))
}
