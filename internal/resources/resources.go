// Package resources converts resource quantities to integer amounts, does arithmetic on them, and computes what Pods and PVCs
// request. It makes no API calls.
package resources

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Workloads is a pseudo-resource that counts unfinished workloads. No Pod can request it.
const Workloads corev1.ResourceName = "workloads"

// Limit is the largest amount of any resource. It is small enough that a sum of many amounts still fits in an int64.
const Limit = 1 << 56

// Of converts quantities to amounts, rounding up. It keeps zeros, because a quota limit of zero differs from no limit.
func Of[List ~map[corev1.ResourceName]resource.Quantity](list List) seedbed.Amounts {
	result := make(seedbed.Amounts, len(list))
	for name, quantity := range list {
		switch estimate := approximate(name, quantity); {
		case !(estimate > 0): // This also catches NaN, which results from a zero with a huge exponent.
			result[name] = 0
		case estimate > Limit:
			result[name] = Limit
		case name == corev1.ResourceCPU:
			result[name] = quantity.MilliValue()
		default:
			result[name] = quantity.Value()
		}
	}
	return result
}

// approximate converts a quantity to a float. Unlike exact arithmetic, it is fast even for a quantity with a huge exponent.
func approximate(name corev1.ResourceName, quantity resource.Quantity) float64 {
	if name == corev1.ResourceCPU {
		return 1000 * quantity.AsApproximateFloat64()
	}
	return quantity.AsApproximateFloat64()
}

// Quantity converts one amount to a quantity in the format that is easiest to read.
func Quantity(name corev1.ResourceName, amount int64) *resource.Quantity {
	switch {
	case name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(amount, resource.DecimalSI)
	case name == corev1.ResourceMemory, name == corev1.ResourceEphemeralStorage, name == corev1.ResourceRequestsStorage,
		strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix):
		if amount%1000 != 0 || amount%(1<<20) == 0 {
			return resource.NewQuantity(amount, resource.BinarySI)
		}
	}
	return resource.NewQuantity(amount, resource.DecimalSI)
}

// List converts amounts to quantities for display, and omits Workloads.
func List(a seedbed.Amounts) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range a {
		if name != Workloads {
			list[name] = *Quantity(name, amount)
		}
	}
	return list
}

// Names returns the sorted names of the resources.
func Names(a seedbed.Amounts) []corev1.ResourceName { return slices.Sorted(maps.Keys(a)) }

// String formats amounts like "cpu=500m memory=1Gi".
func String(a seedbed.Amounts) string {
	var parts []string
	for _, name := range Names(a) {
		parts = append(parts, fmt.Sprintf("%s=%s", name, Quantity(name, a[name])))
	}
	return strings.Join(parts, " ")
}

// Add adds times × b to a in place, and removes the entries that become zero.
func Add(a, b seedbed.Amounts, times int64) {
	for name, amount := range b {
		if a[name] += times * amount; a[name] == 0 {
			delete(a, name)
		}
	}
}

// Sum returns the sum of its arguments in a new map.
func Sum(all ...seedbed.Amounts) seedbed.Amounts {
	sum := seedbed.Amounts{}
	for _, a := range all {
		Add(sum, a, 1)
	}
	return sum
}

// Times returns n × a with each amount capped at Limit, or nil if n is not positive.
func Times(a seedbed.Amounts, n int64) seedbed.Amounts {
	if n <= 0 {
		return nil
	}
	product := seedbed.Amounts{}
	for name, amount := range a {
		product[name] = min(amount, Limit/n) * n
	}
	return product
}

// Excess returns a − b for the resources in which a is greater than b.
func Excess(a, b seedbed.Amounts) seedbed.Amounts {
	excess := seedbed.Amounts{}
	for name, amount := range a {
		if amount > b[name] {
			excess[name] = amount - b[name]
		}
	}
	return excess
}

// Max returns the greater of a and b in each resource.
func Max(a, b seedbed.Amounts) seedbed.Amounts { return Sum(b, Excess(a, b)) }

// Fits reports whether no amount in a is greater than the same resource in capacity.
func Fits(a, capacity seedbed.Amounts) bool {
	for name, amount := range a {
		if amount > capacity[name] {
			return false
		}
	}
	return true
}

// OfPVCs returns the bytes that count PVCs with the same spec request together, capped at maxStorage.
func OfPVCs(pvc *corev1.PersistentVolumeClaimSpec, count int64) int64 {
	return min(Times(Of(pvc.Resources.Requests), count)[corev1.ResourceStorage], maxStorage)
}

// maxStorage caps the storage of one workload at a little over a petabyte, so that the sum over all workloads cannot overflow.
const maxStorage = 1 << 50

// NextStorage returns the storage that a workload holds after its spec changes to one with the given PVC sizes. A PVC outlives
// the spec that created it, so PVCs that the new spec drops or shrinks still count. held is the storage so far, and may be nil.
func NextStorage(held *seedbed.ClaimSizes, pvcs map[string]int64) *seedbed.ClaimSizes {
	next := &seedbed.ClaimSizes{Claims: pvcs, Former: map[string]int64{}}
	if held == nil {
		return next
	}
	for _, earlier := range []map[string]int64{held.Claims, held.Former} {
		for name, bytes := range earlier {
			if bytes > max(pvcs[name], next.Former[name]) {
				next.Former[name] = bytes
			}
		}
	}
	return next
}

// OfStorage returns the total bytes of a workload's current and former PVCs. storage may be nil.
func OfStorage(storage *seedbed.ClaimSizes) (bytes int64) {
	if storage == nil {
		return 0
	}
	for name, size := range storage.Claims {
		bytes = min(bytes+max(0, size-storage.Former[name]), maxStorage)
	}
	for _, size := range storage.Former {
		bytes = min(bytes+size, maxStorage)
	}
	return bytes
}
