package soak

import (
	"context"
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
	"github.com/seedbed-dev/seedbed/e2e/internal/workagent"
)

// The soak's first spoke is tunnelled, its second is direct, and its third is a ManagedCluster.

func (w *world) tunnelled() *devfleet.Cluster { return w.Spokes()[0] }
func (w *world) direct() *devfleet.Cluster    { return w.Spokes()[1] }
func (w *world) managed() *devfleet.Cluster   { return w.Spokes()[2] }

// mixConnections changes how two spokes of a new fleet are connected.
func (w *world) mixConnections() {
	harness.Success(w.cli("leave", w.managed().Name))
	w.useOCM(w.hub(), `{seedbed.dev/enabled: "true"}`)
	Eventually(w.joinTunnel, time.Minute).Should(Succeed())
	Eventually(func() (*seedbed.Seed, error) {
		seed := seedOf(w.managed())
		return seed, w.hub().Client.Get(ctx, client.ObjectKeyFromObject(seed), seed)
	}, 2*time.Minute).Should(HaveField("Status.Phase", seedbed.SeedPhaseHealthy))

	life, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	go wait.UntilWithContext(life, w.rejoinRestoredHub, time.Second)
}

// useOCM does what OCM's admin would do on a new hub cluster. The earlier hub's work agent stops.
func (w *world) useOCM(hub *devfleet.Cluster, labels string) {
	workagent.InstallCRDs(ctx, hub)
	Expect(hub.Restart(ctx)).To(Succeed())
	if w.stopAgent != nil {
		w.stopAgent()
	}
	var life context.Context
	life, w.stopAgent = context.WithCancel(ctx)
	workagent.Register(ctx, hub, w.managed().Name, labels)
	workagent.Start(life, hub, w.managed(), w.managed().Name)
}

func (w *world) joinTunnel() error {
	output, err := w.cli("join", w.tunnelled().Name, "--tunnel", "--spoke-kubeconfig", w.tunnelled().Kubeconfig, "--timeout", "15s")
	record("joining %s: %v: %s", w.tunnelled().Name, err, harness.LastLine(output))
	return err
}

// rejoinRestoredHub joins the tunnelled spoke again whenever the hub has no token for it, as the manual asks after a restore to another
// cluster. It tries until the spoke's own faults allow that.
func (w *world) rejoinRestoredHub(ctx context.Context) {
	secrets := &corev1.SecretList{}
	if w.hub().Client.List(ctx, secrets, client.InNamespace(seedbed.SystemNamespace)) != nil ||
		slices.ContainsFunc(secrets.Items, func(secret corev1.Secret) bool { return strings.HasPrefix(secret.Name, "link-"+w.tunnelled().Name) }) {
		return
	}
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(context.Context) (bool, error) { return w.joinTunnel() == nil, nil })
}
