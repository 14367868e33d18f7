package soak

import (
	"context"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
)

// dataWatch tracks every PVC that a Pod has mounted, to check that data is deleted only on request.
type dataWatch struct {
	// pvcs has the owner of each such PVC, by spoke.
	pvcs map[*devfleet.Cluster]map[types.UID]string
	// onHub is each Sandbox's deadline as the hub last had it, and onSpoke the latest that any copy has had.
	onHub, onSpoke map[string]time.Time
	// epoch is the one in which onHub was filled.
	epoch    int32
	followed int
}

func newDataWatch() dataWatch {
	return dataWatch{pvcs: map[*devfleet.Cluster]map[types.UID]string{}, onHub: map[string]time.Time{}, onSpoke: map[string]time.Time{}}
}

// checkData requires a request for each PVC that is deleted: its owner's deletion, or its owner's latest deadline. It allows
// one exception that nobody could know of: a deadline that was extended only on the hub, and then lost with the hub's etcd.
func (w *watcher) checkData(ctx context.Context, sandboxes []agents.Sandbox, epoch int32) {
	d := &w.data
	if epoch != d.epoch {
		d.epoch, d.onHub = epoch, map[string]time.Time{}
	}
	for i := range sandboxes {
		if sandbox := &sandboxes[i]; sandbox.Spec.ShutdownTime != nil && sandbox.DeletionTimestamp == nil {
			d.onHub[sandbox.Name] = sandbox.Spec.ShutdownTime.Time
		}
	}
	for _, spoke := range w.Spokes() {
		copies, pvcs := &agents.SandboxList{}, &corev1.PersistentVolumeClaimList{}
		if spoke.Client.List(ctx, copies) != nil || spoke.Client.List(ctx, pvcs) != nil {
			continue
		}
		for i := range copies.Items {
			if c := &copies.Items[i]; c.Spec.ShutdownTime != nil && c.Spec.ShutdownTime.After(d.onSpoke[c.Name]) {
				d.onSpoke[c.Name] = c.Spec.ShutdownTime.Time
			}
		}
		present := map[types.UID]string{}
		for i := range pvcs.Items {
			if pvc := &pvcs.Items[i]; pvc.Status.Phase == corev1.ClaimBound && pvc.DeletionTimestamp == nil {
				present[pvc.UID] = ownerOf(pvc)
				if d.pvcs[spoke][pvc.UID] == "" {
					d.followed++
				}
			}
		}
		for uid, owner := range d.pvcs[spoke] {
			expired := behaves(owner, "renews") && time.Now().After(d.onHub[owner]) && time.Now().After(d.onSpoke[owner])
			if present[uid] == "" && !w.wasDeleted(owner) && !expired {
				w.violate("Data: the PVC of %s on %s was deleted without a request", owner, spoke.Name)
			}
		}
		d.pvcs[spoke] = present
	}
}

func ownerOf(pvc *corev1.PersistentVolumeClaim) string {
	if pvc.Name == appPVC {
		return appName
	}
	return strings.TrimPrefix(pvc.Name, volumeName+"-")
}
