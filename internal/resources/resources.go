// Package amounts does arithmetic on resources. It is pure.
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

// Workloads counts unfinished workloads, as if they were a resource. No Pod can request it.
const Workloads corev1.ResourceName = "workloads"

// Limit is the most of anything that is counted. Sums of many such still fit an int64.
const Limit = 1 << 56

// Of converts quantities, rounding up. It leaves out none, not even zeros, which in a cap mean something.
func Of[List ~map[corev1.ResourceName]resource.Quantity](list List) seedbed.Amounts {
	result := make(seedbed.Amounts, len(list))
	for name, quantity := range list {
		switch rough := approximate(name, quantity); {
		case !(rough > 0): // also for NaN, which a zero with a huge exponent gives
			result[name] = 0
		case rough > Limit:
			result[name] = Limit
		case name == corev1.ResourceCPU:
			result[name] = quantity.MilliValue()
		default:
			result[name] = quantity.Value()
		}
	}
	return result
}

// approximate is quick for any quantity, which exact arithmetic is not.
func approximate(name corev1.ResourceName, quantity resource.Quantity) float64 {
	if name == corev1.ResourceCPU {
		return 1000 * quantity.AsApproximateFloat64()
	}
	return quantity.AsApproximateFloat64()
}

// Quantity converts one amount for people.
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

// List converts amounts for people, less Workloads.
func List(a seedbed.Amounts) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, amount := range a {
		if name != Workloads {
			list[name] = *Quantity(name, amount)
		}
	}
	return list
}

// Names lists the resources in order.
func Names(a seedbed.Amounts) []corev1.ResourceName { return slices.Sorted(maps.Keys(a)) }

// String reads like "cpu=500m memory=1Gi".
func String(a seedbed.Amounts) string {
	var parts []string
	for _, name := range Names(a) {
		parts = append(parts, fmt.Sprintf("%s=%s", name, Quantity(name, a[name])))
	}
	return strings.Join(parts, " ")
}

// Add adds times × b to a, and drops what comes to zero.
func Add(a, b seedbed.Amounts, times int64) {
	for name, amount := range b {
		if a[name] += times * amount; a[name] == 0 {
			delete(a, name)
		}
	}
}

// Sum returns the sum of all.
func Sum(all ...seedbed.Amounts) seedbed.Amounts {
	sum := seedbed.Amounts{}
	for _, a := range all {
		Add(sum, a, 1)
	}
	return sum
}

// Times returns n times a, up to Limit, or nil if n is not positive.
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

// Excess returns by how much a exceeds b, for the resources in which it does.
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

// Fits reports whether a exceeds room in nothing.
func Fits(a, room seedbed.Amounts) bool {
	for name, amount := range a {
		if amount > room[name] {
			return false
		}
	}
	return true
}
