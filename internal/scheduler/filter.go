package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/health"
)

// misfit is why a datacenter is ruled out. The later in this list, the closer it came.
type misfit int

const (
	unselected misfit = iota
	closed
	terminating
	paused
	cordoned
	taintedOut
	unreachable
	unhealthy
	kindNotServed
	cannotFreeze
	lacksRuntime
	full
	fits
)

var wording = map[misfit]struct{ one, many string }{
	unselected:    {"does not match the seed selector", "do not match the seed selector"},
	closed:        {"is closed to this namespace", "are closed to this namespace"},
	terminating:   {"is being deleted", "are being deleted"},
	paused:        {"is paused", "are paused"},
	cordoned:      {"is cordoned", "are cordoned"},
	taintedOut:    {"is tainted", "are tainted"},
	unreachable:   {"is unreachable", "are unreachable"},
	unhealthy:     {"is not healthy", "are not healthy"},
	kindNotServed: {"does not run this kind", "do not run this kind"},
	cannotFreeze:  {"cannot keep spec.persistentContents", "cannot keep spec.persistentContents"},
	lacksRuntime:  {"lacks a sidecar of spec.runtimes", "lack a sidecar of spec.runtimes"},
	full:          {"is at maxWorkloads", "are at maxWorkloads"},
}

func filter(seed *seedbed.Seed, slot Slot, datacenter *seedbed.Datacenter, request Request, load Load) misfit {
	switch {
	case !request.Selector.Empty() && !request.Selector.Matches(slotLabels(seed, slot, datacenter)):
		return unselected
	case !opensTo(datacenter, request.NamespaceLabels):
		return closed
	case seed.DeletionTimestamp != nil:
		return terminating
	case health.Paused(seed):
		return paused
	case seed.Spec.Unschedulable:
		return cordoned
	case tainted(seed, corev1.TaintEffectNoSchedule):
		return taintedOut
	case seed.Status.Conditions[seedbed.SeedReachable].Status == metav1.ConditionFalse:
		return unreachable
	case !health.Healthy(seed):
		return unhealthy
	case !slices.Contains(seed.Status.Capabilities.Kinds, request.Kind):
		return kindNotServed
	case request.Freeze && !seed.Status.Capabilities.Freeze:
		return cannotFreeze
	case slices.ContainsFunc(request.Runtimes, func(name string) bool { return !slices.Contains(seed.Status.Capabilities.Runtimes, name) }):
		return lacksRuntime
	case datacenter.MaxWorkloads != nil && load.Slot(slot) >= int(*datacenter.MaxWorkloads):
		return full
	}
	return fits
}

// slotLabels is what a seed selector sees.
func slotLabels(seed *seedbed.Seed, slot Slot, datacenter *seedbed.Datacenter) labels.Set {
	set := labels.Merge(seed.Labels, datacenter.Labels)
	set[seedbed.SeedLabel], set[seedbed.DatacenterLabel] = slot.Seed, slot.Datacenter
	if seed.Spec.Country != "" {
		set[seedbed.CountryLabel] = seed.Spec.Country
	}
	if datacenter.Provider != "" {
		set[seedbed.ProviderLabel] = datacenter.Provider
	}
	return set
}

// opensTo lets nobody in through a malformed selector.
func opensTo(datacenter *seedbed.Datacenter, namespace labels.Set) bool {
	if datacenter.NamespaceSelector == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(datacenter.NamespaceSelector)
	return err == nil && selector.Matches(namespace)
}

func explain(request Request, seeds int, misfits map[misfit]int) string {
	if seeds == 0 {
		return "0/0 seeds fit: an admin must register a Seed"
	}
	var parts []string
	for _, why := range slices.Sorted(maps.Keys(misfits)) {
		phrase := wording[why].many
		if misfits[why] == 1 {
			phrase = wording[why].one
		}
		if why == lacksRuntime {
			phrase += " (" + strings.Join(request.Runtimes, ", ") + ")"
		}
		parts = append(parts, fmt.Sprintf("%d %s", misfits[why], phrase))
	}
	return fmt.Sprintf("0/%d seeds fit: %s", seeds, strings.Join(parts, ", "))
}
