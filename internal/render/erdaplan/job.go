package erdaplan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

// jobName returns the name of a job's objects.
func jobName(owner string, job *erda.Job) string {
	name := fmt.Sprintf("%s-%s-%s", strings.ReplaceAll(owner, ".", "-"), strings.ToLower(job.Type), job.Name)
	return digest.Shorten(name, validation.DNS1123LabelMaxLength)
}

func (r *renderer) addJob(job *erda.Job, path *field.Path) {
	u := &unit{Container: job.Container, name: jobName(r.erda.Name, job), path: path, displayName: "job " + job.Name, stage: plan.Before}
	u.labels = labels.Merge(job.Labels, operatorLabels())
	u.labels[erda.JobNameLabel], u.labels[erda.JobTypeLabel], u.labels[erda.DocumentJobTypeLabel] = job.Name, strings.ToLower(job.Type), job.Type
	r.AddErrors(slices.Concat(
		validate.Name(path.Child("name"), job.Name, validation.IsDNS1123Label), validate.Metadata(path, job.Labels, job.Annotations), checkEnvs(path, job.Envs),
	)...)

	for _, key := range slices.Sorted(maps.Keys(job.Annotations)) {
		if strings.HasPrefix(key, "erda.erda.cloud/") {
			r.addUnitNote(u, path.Child("annotations").Key(key), "this annotation has an effect only on a component")
		}
	}

	var env envVars
	env.add(job.Envs...)
	switch job.Type {
	case erda.PreJob:
	case erda.PostJob:
		u.stage = plan.After
		env.add(r.peerAddressVars(nil)...)
	default:
		r.AddErrors(field.NotSupported(path.Child("type"), job.Type, []string{erda.PreJob, erda.PostJob}))
	}

	pod, _ := r.podSpec(u, false)
	container := &pod.Containers[0]
	pod.RestartPolicy = corev1.RestartPolicyNever
	container.Name, container.Command, container.Env = job.Name, job.Command, env.resolve()
	r.AddErrors(checkMounts(path, container.VolumeMounts)...)
	metadata := r.metadata(u, u.name)
	metadata.Annotations = job.Annotations
	r.Add(u.stage, path, &batchv1.Job{ObjectMeta: metadata, Spec: batchv1.JobSpec{
		BackoffLimit: new(ptr.Deref(job.Retries, 6)), TTLSecondsAfterFinished: new(int32(600)),
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: u.labels, Annotations: job.Annotations}, Spec: pod},
	}})
}
