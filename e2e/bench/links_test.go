package bench

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/e2e/internal/harness"
	"github.com/seedbed-dev/seedbed/internal/credential" //nolint:depguard // A thousand real seedlets do not fit on one machine.
	"github.com/seedbed-dev/seedbed/internal/link"       //nolint:depguard // As above.
)

// BenchmarkTunnel times Sandboxes from create to Running on a direct Seed and on a tunnelled one, in turns.
func BenchmarkTunnel(b *testing.B) {
	r := newRig(b, 2)
	direct, tunnelled := r.Spokes()[0], r.Spokes()[1]
	harness.Success(harness.Run(ctx, "seedbed", "join", tunnelled.Name, "--tunnel", "--kubeconfig", r.hub.Kubeconfig, "--spoke-kubeconfig", tunnelled.Kubeconfig))
	r.restartHub()
	for range *rounds {
		trips := map[string][]*trip{}
		on := map[string]option{"direct": selecting(seedbed.SeedLabel + "=" + direct.Name), "tunnel": selecting(seedbed.SeedLabel + "=" + tunnelled.Name)}
		for range 200 {
			for way, seed := range on {
				trips[way] = append(trips[way], r.sequence(1, seed)...)
			}
		}
		for _, way := range []string{"direct", "tunnel"} {
			r.remove(trips[way])
			burst := r.burst(500, on[way])
			r.remove(burst)
			for _, figure := range []struct {
				name  string
				value float64
			}{{"median ms", percentile(latencies(trips[way]), 50)}, {"p99 ms", percentile(latencies(trips[way]), 99)}, {"burst, a second", rate(burst)}} {
				r.compare(way, "direct", figure.name, figure.value)
			}
		}
	}
}

// BenchmarkIdleLinks measures what an idle link costs the relay. This process dials the links through the hub's API server, half of them
// control links.
func BenchmarkIdleLinks(b *testing.B) {
	const seeds, linksPerKind = 250, 2
	r := newRigWithPods(b, 1)
	profiler := freeAddress()
	Expect(r.hub.Restart(ctx, "--pprof-bind-address="+profiler)).To(Succeed())
	name := func(i int) string { return fmt.Sprint("idle-", i) }
	each(seeds, func(i int) error {
		account := credential.LinkAccount(seedbed.SystemNamespace, name(i))
		credential.RecordToken(account, name(i), time.Time{})
		// The Seeds are direct, so that the hub asks their links for nothing.
		seed := &seedbed.Seed{ObjectMeta: metav1.ObjectMeta{Name: name(i)}, Spec: seedbed.SeedSpec{Connection: seedbed.Connection{KubeconfigSecretRef: &seedbed.SecretKeyRef{Name: "absent"}}}}
		return errors.Join(r.hub.Client.Create(ctx, account), r.hub.Client.Create(ctx, seed))
	})
	memory := func() (inUse, resident float64) {
		<-time.After(15 * time.Second) // Each link has then exchanged pings.
		for range 2 {                  // The second collection empties the pools of buffers.
			response, err := http.Get("http://" + profiler + "/debug/pprof/heap?gc=1") //nolint:noctx // It is a local process.
			Expect(err).NotTo(HaveOccurred())
			_, err = io.Copy(io.Discard, response.Body)
			Expect(errors.Join(err, response.Body.Close())).To(Succeed())
		}
		return r.gauge("go_memstats_heap_inuse_bytes") + r.gauge("go_memstats_stack_inuse_bytes"), r.gauge("process_resident_memory_bytes")
	}
	inUseBefore, residentBefore := memory()
	const links = seeds * linksPerKind * 2
	each(links, func(i int) error {
		kind := []link.Kind{link.Control, link.Data}[i/seeds%2]
		header := link.Hello{Kind: kind, Token: name(i % seeds), ClusterID: "cluster"}.Header()
		header.Set("Authorization", "Bearer "+r.hub.Config.BearerToken)
		conn, err := link.Address{Server: r.hub.Config.Host, CA: r.hub.Config.CAData}.Dial(ctx, link.AttachPath(name(i%seeds)), header, nil)
		if err == nil {
			go link.Serve(b.Context(), conn, kind, http.NotFoundHandler())
		}
		return err
	})
	inUse, resident := memory()
	metrics, err := r.hub.Metrics(ctx)
	Expect(sum(metrics, "seedbed_relay_links", nil), err).To(BeNumerically(">=", links))
	r.record("KiB of heap and stacks for each link", (inUse-inUseBefore)/links/1024)
	r.record("KiB resident for each link", (resident-residentBefore)/links/1024)
	hubBefore, serverBefore := r.gauge(cpuMetric), cpu(r.hub)
	<-time.After(20 * time.Second)
	r.record("cores of the hub, with 250 Seeds and 1,000 links", (r.gauge(cpuMetric)-hubBefore)/20)
	r.record("cores of its API server", (cpu(r.hub)-serverBefore)/20)
}

func freeAddress() string {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	Expect(listener.Close()).To(Succeed())
	return listener.Addr().String()
}
