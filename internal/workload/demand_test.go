package workload

import (
	"testing"

	. "github.com/onsi/gomega"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
)

func TestAnApplicationsClaimsCountWithThoseThatAnEditLeavesBehind(t *testing.T) {
	for kind, claims := range map[string]int64{"Stateless": 1, "Stateful": 3} {
		g := NewWithT(t)
		claimsAt := func(path string) map[string]int64 {
			needs, err := Erdas.Wrap(sandboxtest.Decode[erda.Erda](`{metadata: {name: app, namespace: team}, spec: {applications: [{name: app, components: [
  {name: db, workload: ` + kind + `, replicas: 3, imageInfo: {image: db}, storage: {volumes: [{size: 1k, storageClass: ssd, targetPath: ` + path + `}]}}]}]}}`)).Requirements()
			g.Expect(err).NotTo(HaveOccurred())
			return needs.Demand.Claims
		}
		held := resources.NextStorage(nil, claimsAt("/a"))
		g.Expect(resources.OfStorage(resources.NextStorage(held, claimsAt("/a")))).To(Equal(1000*claims), kind)
		g.Expect(resources.OfStorage(resources.NextStorage(held, claimsAt("/b")))).To(Equal(2000*claims), kind)
	}
}
