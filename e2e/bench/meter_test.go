package bench

import (
	"regexp"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/gomega"
	"k8s.io/client-go/discovery"
)

const mebibyte = 1 << 20

var (
	writeVerb = regexp.MustCompile(`verb="(POST|PUT|PATCH|APPLY|DELETE)"`)
	// notWorkloads is what is written whatever the load, or is not stored.
	notWorkloads = regexp.MustCompile(`resource="(leases|seeds|fleets|\w*reviews|)"`)
)

// sum adds up the series of one metric whose labels pass.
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

func (r *rig) memory() float64 { return r.gauge("process_resident_memory_bytes") / mebibyte }

// writes counts those that the hub's API server has answered, from anyone and with any code.
func (r *rig) writes(pass func(labels string) bool) float64 {
	metrics, err := discovery.NewDiscoveryClientForConfigOrDie(r.hub.Config).RESTClient().Get().AbsPath("/metrics").Timeout(time.Minute).DoRaw(ctx)
	Expect(err).NotTo(HaveOccurred())
	return sum(string(metrics), "apiserver_request_total", func(labels string) bool { return writeVerb.MatchString(labels) && pass(labels) })
}

// workloadWrites waits for the writes that trail some work, and includes them.
func (r *rig) workloadWrites() float64 {
	total := -1.0
	Eventually(func() bool {
		before := total
		total = r.writes(func(labels string) bool { return !notWorkloads.MatchString(labels) })
		return total == before
	}).WithPolling(1500 * time.Millisecond).Should(BeTrue())
	return total
}
