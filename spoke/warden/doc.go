// Package warden is the sidecar that freezes and thaws a Pod's processes with SIGSTOP and SIGCONT.
//
// It freezes the Pod in two cases: the seedlet orders that for a pause, or the Pod's fencing lease expires (lease.go).
// While the Pod is frozen, the warden answers the containers' probes, so that the kubelet does not restart them (probe.go).
//
// The same program checks whether a Pod's network rule is in force (network.go).
//
// internal/render/wardenpod adds the warden to a Pod, and internal/wardenapi is its protocol with the seedlet.
package warden
