package erdaplan

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	yamltree "go.yaml.in/yaml/v3"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/userfile"
	"github.com/seedbed-dev/seedbed/internal/validate"
)

// component is one with what it inherits from its application.
type component struct {
	unit
	spec        *erda.Component
	app         *erda.Application
	annotations labels.Set
	mesh        erda.Mesh
	meshPath    *field.Path
	// secure means that its public URL is https.
	secure bool
}

const meshKey = "sidecar.istio.io/inject"

func (r *renderer) newComponent(app *erda.Application, spec *erda.Component, path *field.Path) *component {
	c := &component{
		unit: unit{Container: spec.Container, name: spec.Name, path: path, title: spec.Name, stage: plan.Main},
		spec: spec, app: app, annotations: labels.Merge(app.Annotations, spec.Annotations),
	}
	c.labels = labels.Merge(labels.Merge(app.Labels, spec.Labels), operatorLabels())
	c.labels[erda.ComponentLabel], c.labels[erda.ApplicationLabel] = spec.Name, app.Name

	network := &spec.Network
	spellings := map[string]*erda.Mesh{
		"microcomponents": network.Microcomponents, "microcomponent": network.Microcomponent,
		"microservices": network.Microservices, "microservice": network.Microservice,
	}
	for _, key := range slices.Sorted(maps.Keys(spellings)) {
		switch mesh := spellings[key]; {
		case mesh != nil && c.meshPath != nil:
			r.Refuse(field.Forbidden(path.Child("network", key), "it is another spelling of "+c.meshPath.String()+": keep one"))
		case mesh != nil:
			c.mesh, c.meshPath = *mesh, path.Child("network", key)
		}
	}
	return c
}

// selector holds no label of the user's, since a selector cannot change.
func (c *component) selector() labels.Set {
	return labels.Set{erda.OperatorLabel: "true", erda.ComponentLabel: c.name}
}

func (r *renderer) component(c *component) {
	r.checkComponent(c)
	pod, claims := r.pod(&c.unit, c.spec.Workload == erda.Stateful)
	if many := c.spec.Workload == erda.PerNode || ptr.Deref(c.spec.Replicas, 1) > 1; many && slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }) {
		r.skip(&c.unit, c.path.Child("storage"), "its Pods share one ReadWriteOnce claim, which only one node can mount: use the workload Stateful")
	}
	container := &pod.Containers[0]
	container.Command, container.Env, container.EnvFrom = throughShell(c.Command), r.environment(c), slices.Concat(c.app.EnvFrom, c.spec.EnvFrom)
	container.LivenessProbe, container.ReadinessProbe = r.probes(c)
	if r.flag(c.path, c.annotations, erda.PrivilegedAnnotation) {
		container.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	}
	mountConfigurations(c, &pod)
	r.Refuse(checkMounts(c.path, container.VolumeMounts)...)
	pod.ServiceAccountName = c.annotations[erda.AccountAnnotation]
	if c.spec.Network.Type == erda.HostNetwork {
		pod.HostNetwork, pod.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}

	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(c.labels), Annotations: r.annotationsIn(c, erda.PodAnnotations)}, Spec: pod}
	if enable := c.mesh.MeshEnable; enable != nil {
		template.Labels[meshKey] = strconv.FormatBool(*enable)
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, meshKey, template.Labels[meshKey])
	}
	spread(c, &template)

	r.service(c)
	r.Add(plan.Main, c.path.Child("name"), r.runner(c, template, claims))
	r.ingress(c)
}

func (r *renderer) runner(c *component, template corev1.PodTemplateSpec, claims []corev1.PersistentVolumeClaim) client.Object {
	metadata, selector := r.metadata(&c.unit, c.name), &metav1.LabelSelector{MatchLabels: c.selector()}
	metadata.Annotations = maps.Clone(c.annotations)
	for _, steering := range []string{erda.SSLAnnotation, erda.IngressAnnotations, erda.PodAnnotations, erda.AccountAnnotation, erda.PrivilegedAnnotation} {
		delete(metadata.Annotations, steering)
	}
	replicas, history := new(ptr.Deref(c.spec.Replicas, 1)), new(int32(3))
	switch c.spec.Workload {
	case erda.Stateful:
		return &appsv1.StatefulSet{ObjectMeta: metadata, Spec: appsv1.StatefulSetSpec{
			Selector: selector, Template: template, Replicas: replicas, RevisionHistoryLimit: history, ServiceName: c.name, VolumeClaimTemplates: claims,
			PodManagementPolicy: appsv1.ParallelPodManagement, // an ordered set never gets past a Pod with a bad image
		}}
	case erda.PerNode:
		return &appsv1.DaemonSet{ObjectMeta: metadata, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template, RevisionHistoryLimit: history}}
	}
	return &appsv1.Deployment{ObjectMeta: metadata, Spec: appsv1.DeploymentSpec{
		Selector: selector, Template: template, Replicas: replicas, RevisionHistoryLimit: history, Strategy: plan.Rolling(&template.Spec),
	}}
}

func (r *renderer) checkComponent(c *component) {
	spec, name := c.spec, c.path.Child("name")
	isName := validation.IsDNS1123Label
	if len(spec.Network.ServiceDiscovery) > 0 {
		isName = validation.IsDNS1035Label
	}
	r.Refuse(slices.Concat(
		validate.Name(name, c.name, isName), validate.Metadata(c.path, spec.Labels, spec.Annotations), checkEnvs(c.path, spec.Envs),
		validate.OneOf(c.path.Child("workload"), spec.Workload, erda.Stateless, erda.Stateful, erda.PerNode),
		validate.OneOf(c.path.Child("network", "type"), spec.Network.Type, erda.HostNetwork),
		apivalidation.ValidateNonnegativeField(int64(ptr.Deref(spec.Replicas, 0)), c.path.Child("replicas")),
	)...)
	if spec.Workload == erda.Stateful && len(c.name) > plan.MaxStatefulName {
		r.Refuse(field.TooLong(name, c.name, plan.MaxStatefulName))
	}
	if spec.Workload == erda.PerNode && ptr.Deref(spec.Replicas, 1) != 1 {
		r.skip(&c.unit, c.path.Child("replicas"), "PerNode runs one Pod on each node")
	}
	if _, set := spec.Annotations[erda.SSLAnnotation]; set {
		r.skip(&c.unit, c.path.Child("annotations").Key(erda.SSLAnnotation), "it counts only on the application")
	}
}

// annotationsIn reads an annotation that holds others.
func (r *renderer) annotationsIn(c *component, key string) (annotations map[string]string) {
	path := c.path.Child("annotations").Key(key)
	document := []byte(c.annotations[key])
	var tree yamltree.Node
	if limit := apivalidation.TotalAnnotationSizeLimitB; yamltree.Unmarshal(document, &tree) == nil && validate.Weight(&tree, limit) > limit {
		r.Refuse(field.Invalid(path, field.OmitValueType{}, "with its aliases expanded, it is larger than the limit of 256 KiB"))
		return nil
	}
	if repeated, ok := errors.AsType[*userfile.RepeatedKeyError](userfile.Check(document)); ok {
		r.skip(&c.unit, path, repeated.Outcome())
	}
	if err := yaml.Unmarshal(document, &annotations); err != nil {
		r.Refuse(field.Invalid(path, field.OmitValueType{}, "must be a YAML map of annotations"))
	}
	r.Refuse(validate.Sorted(apivalidation.ValidateAnnotations(annotations, path))...)
	return annotations
}

// throughShell runs one item as a script. Several are a command and its arguments, which a shell would drop.
func throughShell(command []string) []string {
	if len(command) == 1 {
		return []string{"/bin/sh", "-c", command[0]}
	}
	return command
}
