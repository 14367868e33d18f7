// Package scheduler chooses a Seed and a datacenter for a workload. Like kube-scheduler, it first filters the candidates
// (filter.go, nodes.go, quota.go) and then scores those that remain (score.go). Decide is the entry point. The messages that
// a pending workload shows are in explain.go and quota.go.
//
// The package makes no API calls and keeps no state. hub/admission builds the Request, hub/state tracks usage and decides whose
// turn it is, and controllers/hub/placement writes the binding.
package scheduler
