package v1alpha1

// Totals counts workloads, so that a dashboard does not have to list them.
type Totals struct {
	// workloads is the number of workloads of all kinds, finished ones included.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +optional
	Workloads int64 `json:"workloads"`

	// summary breaks the number of workloads down by kind, such as Sandbox. It is about two seconds behind the workloads.
	// +optional
	Summary map[string]KindSummary `json:"summary,omitempty"`
}

// KindSummary counts the workloads of one kind.
type KindSummary struct {
	// total is the number of workloads of this kind.
	Total int64 `json:"total"`

	// phases maps a phase to the number of workloads in it.
	// +optional
	Phases map[string]int64 `json:"phases,omitempty"`

	// conditions maps a condition type to the number of workloads with each status.
	// +optional
	Conditions map[string]ConditionCounts `json:"conditions,omitempty"`
}

// ConditionCounts counts workloads by the status of one condition.
type ConditionCounts struct {
	// true is the number of workloads for which the condition is True.
	True int64 `json:"true"`
	// false is the number of workloads for which the condition is False.
	False int64 `json:"false"`
	// unknown is the number of workloads for which the condition is Unknown.
	Unknown int64 `json:"unknown"`
}
