package resources

import (
	corev1 "k8s.io/api/core/v1"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// OfClaims returns the bytes that so many volume claims of one spec request, up to a size that keeps the sum of all workloads from overflowing.
func OfClaims(claim *corev1.PersistentVolumeClaimSpec, count int64) int64 {
	return min(Times(Of(claim.Resources.Requests), count)[corev1.ResourceStorage], maxStorage)
}

// maxStorage is over a petabyte.
const maxStorage = 1 << 50

// NextStorage returns what a workload holds once a spec with those claims replaces the one that held was counted for. held may be nil.
func NextStorage(held *seedbed.ClaimSizes, claims map[string]int64) *seedbed.ClaimSizes {
	next := &seedbed.ClaimSizes{Claims: claims, Former: map[string]int64{}}
	if held == nil {
		return next
	}
	for _, earlier := range []map[string]int64{held.Claims, held.Former} {
		for name, bytes := range earlier {
			if bytes > max(claims[name], next.Former[name]) {
				next.Former[name] = bytes
			}
		}
	}
	return next
}

// OfStorage returns the bytes of all the claims. storage may be nil.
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
