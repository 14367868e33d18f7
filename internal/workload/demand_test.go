package workload

import (
	"testing"

	. "github.com/onsi/gomega"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestApplicationStorageIncludesPVCsOfEarlierSpecs(t *testing.T) {
	for kind, pvcs := range map[string]int64{"Stateless": 1, "Stateful": 3} {
		g := NewWithT(t)
		pvcSizesAt := func(path string) map[string]int64 {
			requirements, err := Erdas.Wrap(sandboxtest.Decode[erda.Erda](`{metadata: {name: app, namespace: team}, spec: {applications: [{name: app, components: [
  {name: db, workload: ` + kind + `, replicas: 3, imageInfo: {image: db}, storage: {volumes: [{size: 1k, storageClass: ssd, targetPath: ` + path + `}]}}]}]}}`)).Requirements()
			g.Expect(err).NotTo(HaveOccurred())
			return requirements.Demand.PVCSizes
		}
		allocated := resources.NextStorage(nil, pvcSizesAt("/a"))
		g.Expect(resources.OfStorage(resources.NextStorage(allocated, pvcSizesAt("/a")))).To(Equal(1000*pvcs), kind)
		g.Expect(resources.OfStorage(resources.NextStorage(allocated, pvcSizesAt("/b")))).To(Equal(2000*pvcs), kind)
	}
}
