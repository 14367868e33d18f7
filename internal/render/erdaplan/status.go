package erdaplan

import (
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

var kindByWorkload = map[string]string{"": "Deployment", erda.Stateless: "Deployment", erda.Stateful: "StatefulSet", erda.PerNode: "DaemonSet"}

// Status derives the status of an Erda's applications, components and jobs from the recorded states of their objects.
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
	if status.Phase == seedbed.PhaseUnready { // The Erda format has no phase Unready.
		status.Phase = seedbed.PhaseDeploying
	}
	for _, app := range source.Spec.Applications {
		appStatus := erda.ApplicationStatus{Name: app.Name, Status: seedbed.StateReady, Components: []erda.ComponentStatus{}}
		for _, component := range app.Components {
			state := stateOf(kindByWorkload[component.Workload], component.Name)
			appStatus.Components = append(appStatus.Components, erda.ComponentStatus{Name: component.Name, Status: state})
			if state == seedbed.StateUnready {
				appStatus.Status = state
			} else if state != seedbed.StateReady && appStatus.Status == seedbed.StateReady {
				appStatus.Status = seedbed.StateDeploying
			}
		}
		status.Applications = append(status.Applications, appStatus)
	}
	status.Jobs = map[string]seedbed.State{}
	for _, job := range source.Spec.Jobs {
		status.Jobs[job.Name] = stateOf("Job", jobName(source.Name, &job))
	}
	return status
}
