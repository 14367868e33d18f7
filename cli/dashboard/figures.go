package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
)

var templateFuncs = template.FuncMap{
	"age":            func(since metav1.Time) string { return duration.ShortHumanDuration(max(0, time.Since(since.Time))) },
	"tone":           func(word any) string { return toneOf(fmt.Sprint(word)) },
	"phases":         shares[string],
	"seedPhases":     shares[seedbed.SeedPhase],
	"gauges":         gauges,
	"conditionTypes": func() []seedbed.SeedConditionType { return seedstatus.AllConditionTypes },
	"outdated":       func(seed *seedbed.Seed) bool { return seedstatus.AccessTo(seed.Name, seed).StaleCause.Reason != "" },
	"sum": func(counts map[string]int64) (sum int64) {
		for _, count := range counts {
			sum += count
		}
		return sum
	},
}

// tones are the stylesheet's classes for states, in the order in which a bar shows them. Each tone has a colour and a shape, and
// is always shown next to the state's name.
var tones = []string{"good", "rest", "done", "wait", "bad"}

// toneOf returns the tone for a phase, a condition status or an Event type.
func toneOf(word string) string {
	switch word {
	case "Healthy", "Running", "Ready", "True", "Normal":
		return "good"
	case "Paused":
		return "rest"
	case "Succeeded":
		return "done"
	case "Unhealthy", "Invalid", "Failed", "False":
		return "bad"
	}
	return "wait"
}

// share is one segment of a stacked bar. From and Width are percentages of the bar.
type share struct {
	Name        string
	Count       int64
	From, Width float64
}

func shares[Name ~string](counts map[Name]int64) (parts []share) {
	var total, from float64
	for name, count := range counts {
		parts = append(parts, share{Name: string(name), Count: count})
		total += float64(count)
	}
	slices.SortFunc(parts, func(a, b share) int {
		return cmp.Or(cmp.Compare(slices.Index(tones, toneOf(a.Name)), slices.Index(tones, toneOf(b.Name))), cmp.Compare(a.Name, b.Name))
	})
	for i := range parts {
		parts[i].From, parts[i].Width = from, percent(float64(parts[i].Count), total)
		from += parts[i].Width
	}
	return parts
}

func percent(part, whole float64) float64 {
	if whole <= 0 {
		return 0
	}
	return math.Round(1e4*min(1, part/whole)) / 100
}

// gauge shows how much of one resource is requested. FleetPercent counts the fleet's workloads, and TotalPercent also counts
// other Pods.
type gauge struct {
	Name, Text                 string
	FleetPercent, TotalPercent float64
}

func gauges(usage seedbed.Usage) (all []gauge) {
	names := []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory, corev1.ResourcePods}
	for _, name := range slices.Sorted(maps.Keys(usage.Capacity)) {
		if strings.Contains(string(name), "/") {
			names = append(names, name)
		}
	}
	for _, name := range names {
		scale, unit := 1.0, ""
		label := cmp.Or(map[corev1.ResourceName]string{corev1.ResourceCPU: "CPU", corev1.ResourceMemory: "Memory", corev1.ResourcePods: "Pods"}[name], string(name))
		if name == corev1.ResourceMemory {
			scale, unit = 1<<30, " GiB"
		}
		amount := func(list corev1.ResourceList) float64 {
			return new(list[name].DeepCopy()).AsApproximateFloat64() / scale
		}
		if capacity, requested := amount(usage.Capacity), amount(usage.Used)+amount(usage.Others); capacity > 0 {
			text := fmt.Sprintf("%.7g / %.7g%s", math.Round(10*requested)/10, math.Round(10*capacity)/10, unit)
			all = append(all, gauge{label, text, percent(amount(usage.Used), capacity), percent(requested, capacity)})
		}
	}
	return all
}
