package erdaplan

import (
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var kinds = map[string]string{"": "Deployment", erda.Stateless: "Deployment", erda.Stateful: "StatefulSet", erda.PerNode: "DaemonSet"}

// Status tells of an Erda's applications, components and jobs, by the record of their objects.
func Status(source *erda.Erda, progress seedbed.ApplicationStatus) erda.Status {
	stateOf := func(kind, name string) seedbed.State {
		for _, object := range progress.Objects {
			if object.Kind == kind && object.Name == name && object.State != "" {
				return object.State
			}
		}
		return seedbed.StateUnknown
	}
	status := erda.Status{ApplicationStatus: progress}
	if status.Phase == seedbed.PhaseUnready { // the format has no such phase
		status.Phase = seedbed.PhaseDeploying
	}
	for _, app := range source.Spec.Applications {
		whole := erda.ApplicationStatus{Name: app.Name, Status: seedbed.StateReady, Components: []erda.ComponentStatus{}}
		for _, component := range app.Components {
			state := stateOf(kinds[component.Workload], component.Name)
			whole.Components = append(whole.Components, erda.ComponentStatus{Name: component.Name, Status: state})
			if state == seedbed.StateUnready {
				whole.Status = state
			} else if state != seedbed.StateReady && whole.Status == seedbed.StateReady {
				whole.Status = seedbed.StateDeploying
			}
		}
		status.Applications = append(status.Applications, whole)
	}
	status.Jobs = map[string]seedbed.State{}
	for _, job := range source.Spec.Jobs {
		status.Jobs[job.Name] = stateOf("Job", jobName(source.Name, &job))
	}
	return status
}
