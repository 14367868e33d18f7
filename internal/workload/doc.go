// Package workload has the interfaces through which the hub's controllers handle every kind of workload, and an adapter for each
// kind. Placement, dispatch and the totals use only these interfaces.
//
// To add a kind, implement Kind and Workload, and list the kind in Kinds. The interfaces Pausable, Expirable, Templated and
// Failable are optional. A kind that the seedlet renders into other objects implements Application, and is listed in
// Applications instead. Such a kind needs only a small adapter like podspecapp.go, and a renderer in internal/render, because
// controllers/spoke/application applies the plans of all applications.
//
// The subpackages are binding (where a workload is placed), reference (the objects that its Pods refer to) and tenancy (the
// namespace policy).
package workload
