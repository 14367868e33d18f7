package v1alpha1

// Totals counts workloads, so that a dashboard needs no list of them.
type Totals struct {
	// workloads is the number of workloads of all kinds, finished ones included.
	// +kubebuilder:default=0
	// +kubebuilder:validation:Minimum=0
	// +optional
	Workloads int64 `json:"workloads"`

	// summary breaks that number down by kind, such as Sandbox. It trails the
	// workloads by about two seconds.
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
	// true counts those for which it is True.
	True int64 `json:"true"`
	// false counts those for which it is False.
	False int64 `json:"false"`
	// unknown counts those for which it is Unknown.
	Unknown int64 `json:"unknown"`
}
