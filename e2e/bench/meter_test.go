package bench

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"

	"github.com/seedbed-dev/seedbed/devfleet"
)

const (
	mebibyte  = 1 << 20
	cpuMetric = "process_cpu_seconds_total"
)

var (
	writeVerb = regexp.MustCompile(`verb="(POST|PUT|PATCH|APPLY|DELETE)"`)
	// notWorkloads matches the resources that are written regardless of the load, or are not stored.
	notWorkloads = regexp.MustCompile(`resource="(leases|seeds|fleets|\w*reviews|)"`)
)

// sum adds up those series of one metric whose labels match.
func sum(metrics, name string, pass func(labels string) bool) (total float64) {
	for _, series := range regexp.MustCompile(`(?m)^`+name+`(\{.*\})? (\S+)$`).FindAllStringSubmatch(metrics, -1) {
		value, err := strconv.ParseFloat(series[2], 64)
		Expect(err).NotTo(HaveOccurred())
		if pass == nil || pass(strings.ReplaceAll(series[1], "subresource=", "part=")) {
			total += value
		}
	}
	return total
}

// gauge reads a metric of the hub's process.
func (r *rig) gauge(name string) float64 {
	metrics, err := r.hub.Metrics(ctx)
	Expect(err).NotTo(HaveOccurred())
	Expect(metrics).To(ContainSubstring("\n" + name + " "))
	return sum(metrics, name, nil)
}

// recordMemory returns the hub's resident size. It also records the memory that Go holds, which excludes the pages of the
// program's file.
func (r *rig) recordMemory(when string) float64 {
	resident := r.gauge("process_resident_memory_bytes") / mebibyte
	r.record(when+": MiB resident", resident)
	r.record(when+": MiB held by Go", (r.gauge("go_memstats_sys_bytes")-r.gauge("go_memstats_heap_released_bytes"))/mebibyte)
	return resident
}

func apiServerMetrics(cluster *devfleet.Cluster) string {
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(cluster.Config).RESTClient().Get().AbsPath("/metrics").Timeout(time.Minute).DoRaw(ctx)
	Expect(err).NotTo(HaveOccurred())
	return string(metrics)
}

// cpu returns the CPU seconds that the API servers of some clusters have used.
func cpu(clusters ...*devfleet.Cluster) (seconds float64) {
	for _, cluster := range clusters {
		seconds += sum(apiServerMetrics(cluster), cpuMetric, nil)
	}
	return seconds
}

// countWrites counts the writes that a cluster's API server has answered, from any client and with any status code.
func countWrites(cluster *devfleet.Cluster, pass func(labels string) bool) float64 {
	return sum(apiServerMetrics(cluster), "apiserver_request_total", func(labels string) bool { return writeVerb.MatchString(labels) && pass(labels) })
}

func isWorkload(labels string) bool { return !notWorkloads.MatchString(labels) }

// settledWrites waits for the last writes of some work, and returns a count that includes them.
func settledWrites(hub *devfleet.Cluster) float64 {
	total := -1.0
	Eventually(func() bool {
		before := total
		total = countWrites(hub, isWorkload)
		return total == before
	}).WithPolling(1500 * time.Millisecond).Should(BeTrue())
	return total
}
