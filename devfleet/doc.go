// Package devfleet starts a disposable Seedbed fleet, which is a hub with its spokes, and injects faults into it. Seedbed's demo
// and end-to-end tests are built on this package, and you can use it in your own tests.
//
// [Start] returns a running [Fleet]. Each [Cluster] of the fleet has a client with an admin's permissions:
//
//	fleet, err := devfleet.Start(ctx, devfleet.Options{Dir: t.TempDir(), Spokes: 2})
//	if err != nil {
//		t.Fatal(err)
//	}
//	defer fleet.Stop()
//
//	if err := fleet.Hub().Client.Create(ctx, sandbox); err != nil {
//		t.Fatal(err)
//	}
//
// # Backends
//
// The [Local] backend is the default. It runs real API servers, controller managers and etcd as processes on the loopback
// interface, and needs neither Docker nor root. Nodes, the scheduler, kubelets and storage are simulated, so Pods report Running,
// but no container runs. It needs the seedbed program, in the same version as this module. If kube-apiserver is neither in
// KUBEBUILDER_ASSETS nor on PATH, Start downloads it.
//
// The [Kind] backend creates a kind cluster for the hub and for each spoke, and runs real containers. It needs the programs docker
// and kind, and Seedbed's image in the local Docker daemon.
//
// # Faults
//
// [Cluster.Cut], [Cluster.Refuse] and [Cluster.Delay] disturb the traffic between the hub and one spoke, until [Cluster.Heal] is
// called. [Cluster.Kill] and [Cluster.Restart] crash and restart the hub or a seedlet. These methods work on both backends.
package devfleet
