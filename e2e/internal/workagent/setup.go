package workagent

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
)

//go:embed klusterlet.yaml
var klusterletRoles string

// InstallCRDs installs OCM's own CRDs on a hub.
func InstallCRDs(ctx context.Context, hub *devfleet.Cluster) {
	GinkgoHelper()
	module := strings.TrimSpace(harness.Success(harness.Run(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "open-cluster-management.io/api")))
	var paths []string
	for _, pattern := range []string{"work/v1/*_manifestworks", "cluster/v1/*_managedclusters", "cluster/v1beta1/*_placement*"} {
		found, err := filepath.Glob(filepath.Join(module, pattern+".crd.yaml"))
		Expect(found, err).NotTo(BeEmpty())
		paths = append(paths, found...)
	}
	Expect(envtest.InstallCRDs(hub.Config, envtest.CRDInstallOptions{Paths: paths, MaxTime: time.Minute})).To(HaveLen(4))
}

// Start runs an agent for the named ManagedCluster until ctx ends. The agent has the rights that OCM gives its own.
func Start(ctx context.Context, hub, spoke *devfleet.Cluster, cluster string) *Agent {
	GinkgoHelper()
	for document := range strings.SplitSeq(klusterletRoles, "\n---\n") {
		obj := &unstructured.Unstructured{}
		Expect(yaml.Unmarshal([]byte(document), obj)).To(Succeed())
		Eventually(func() error { return client.IgnoreAlreadyExists(spoke.Client.Create(ctx, obj)) }, time.Minute).Should(Succeed())
	}
	config := rest.CopyConfig(spoke.Config)
	config.Impersonate.UserName, config.Timeout = "work-agent", 10*time.Second
	asAgent, err := client.New(config, client.Options{})
	Expect(err).NotTo(HaveOccurred())
	agent := &Agent{Hub: hub.Client, Spoke: asAgent, Cluster: cluster}
	go agent.Run(ctx)
	return agent
}

// Register creates the objects that OCM's registration would create. labels is a YAML map.
func Register(ctx context.Context, hub *devfleet.Cluster, name, labels string) {
	GinkgoHelper()
	Expect(client.IgnoreAlreadyExists(hub.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))).To(Succeed())
	wanted := &clusterv1.ManagedCluster{}
	Expect(yaml.UnmarshalStrict(fmt.Appendf(nil, `
metadata: {name: %s, labels: %s}
spec: {hubAcceptsClient: true}
status:
  version: {kubernetes: v1.34.99}
  clusterClaims: [{name: platform.open-cluster-management.io, value: Other}]
  conditions:
  - {type: HubAcceptedManagedCluster, status: "True", reason: Accepted, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}
  - {type: ManagedClusterConditionAvailable, status: "True", reason: Available, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}`, name, labels), wanted)).To(Succeed())
	created := wanted.DeepCopy()
	Expect(hub.Client.Create(ctx, created)).To(Succeed())
	created.Status = wanted.Status
	Expect(hub.Client.Status().Update(ctx, created)).To(Succeed())
}
