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

// component is an Erda component, together with the settings that it inherits from its application.
type component struct {
	unit
	spec        *erda.Component
	app         *erda.Application
	annotations labels.Set
	mesh        erda.Mesh
	meshPath    *field.Path
	// https means that the component's public URL starts with https.
	https bool
}

const meshKey = "sidecar.istio.io/inject"

func (r *renderer) newComponent(app *erda.Application, spec *erda.Component, path *field.Path) *component {
	c := &component{
		unit: unit{Container: spec.Container, name: spec.Name, path: path, displayName: spec.Name, stage: plan.Main},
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
			r.AddErrors(field.Forbidden(path.Child("network", key), "this field is another spelling of "+c.meshPath.String()+": keep only one of them"))
		case mesh != nil:
			c.mesh, c.meshPath = *mesh, path.Child("network", key)
		}
	}
	return c
}

// selector returns the labels that select the component's Pods. It includes none of the user's labels, because a selector is
// immutable.
func (c *component) selector() labels.Set {
	return labels.Set{erda.OperatorLabel: "true", erda.ComponentLabel: c.name}
}

func (r *renderer) addComponent(c *component) {
	r.checkComponent(c)
	pod, pvcs := r.podSpec(&c.unit, c.spec.Workload == erda.Stateful)
	severalPods := c.spec.Workload == erda.PerNode || ptr.Deref(c.spec.Replicas, 1) > 1
	if severalPods && slices.ContainsFunc(pod.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }) {
		r.addUnitNote(&c.unit, c.path.Child("storage"), "the component's Pods share one ReadWriteOnce PVC, which only one node can mount: set workload to Stateful")
	}
	container := &pod.Containers[0]
	container.Command = containerCommand(c.Command)
	container.Env, container.EnvFrom = r.environment(c), slices.Concat(c.app.EnvFrom, c.spec.EnvFrom)
	container.LivenessProbe, container.ReadinessProbe = r.probes(c)
	if r.parseBoolAnnotation(c.path, c.annotations, erda.PrivilegedAnnotation) {
		container.SecurityContext = &corev1.SecurityContext{Privileged: new(true)}
	}
	mountConfigurations(c, &pod)
	r.AddErrors(checkMounts(c.path, container.VolumeMounts)...)
	pod.ServiceAccountName = c.annotations[erda.AccountAnnotation]
	if c.spec.Network.Type == erda.HostNetwork {
		pod.HostNetwork, pod.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}

	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: maps.Clone(c.labels), Annotations: r.parseNestedAnnotations(c, erda.PodAnnotations)}, Spec: pod}
	if enable := c.mesh.MeshEnable; enable != nil {
		template.Labels[meshKey] = strconv.FormatBool(*enable)
		metav1.SetMetaDataAnnotation(&template.ObjectMeta, meshKey, template.Labels[meshKey])
	}
	addSchedulingPreferences(c, &template)

	r.addService(c)
	r.Add(plan.Main, c.path.Child("name"), r.newRunner(c, template, pvcs))
	r.addIngress(c)
}

func (r *renderer) newRunner(c *component, template corev1.PodTemplateSpec, pvcs []corev1.PersistentVolumeClaim) client.Object {
	metadata, selector := r.metadata(&c.unit, c.name), &metav1.LabelSelector{MatchLabels: c.selector()}
	metadata.Annotations = maps.Clone(c.annotations)
	// These annotations only control the rendering, so they are not copied to the object.
	for _, key := range []string{erda.SSLAnnotation, erda.IngressAnnotations, erda.PodAnnotations, erda.AccountAnnotation, erda.PrivilegedAnnotation} {
		delete(metadata.Annotations, key)
	}
	replicas, history := new(ptr.Deref(c.spec.Replicas, 1)), new(int32(3))
	switch c.spec.Workload {
	case erda.Stateful:
		return &appsv1.StatefulSet{ObjectMeta: metadata, Spec: appsv1.StatefulSetSpec{
			Selector: selector, Template: template, Replicas: replicas, RevisionHistoryLimit: history, ServiceName: c.name, VolumeClaimTemplates: pvcs,
			// With OrderedReady, a rollout would never get past a Pod that has a bad image.
			PodManagementPolicy: appsv1.ParallelPodManagement,
		}}
	case erda.PerNode:
		return &appsv1.DaemonSet{ObjectMeta: metadata, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template, RevisionHistoryLimit: history}}
	}
	return &appsv1.Deployment{ObjectMeta: metadata, Spec: appsv1.DeploymentSpec{
		Selector: selector, Template: template, Replicas: replicas, RevisionHistoryLimit: history, Strategy: plan.DefaultDeploymentStrategy(&template.Spec),
	}}
}

func (r *renderer) checkComponent(c *component) {
	spec, name := c.spec, c.path.Child("name")
	isName := validation.IsDNS1123Label
	if len(spec.Network.ServiceDiscovery) > 0 {
		isName = validation.IsDNS1035Label
	}
	r.AddErrors(slices.Concat(
		validate.Name(name, c.name, isName), validate.Metadata(c.path, spec.Labels, spec.Annotations), checkEnvs(c.path, spec.Envs),
		validate.OneOf(c.path.Child("workload"), spec.Workload, erda.Stateless, erda.Stateful, erda.PerNode),
		validate.OneOf(c.path.Child("network", "type"), spec.Network.Type, erda.HostNetwork),
		apivalidation.ValidateNonnegativeField(int64(ptr.Deref(spec.Replicas, 0)), c.path.Child("replicas")),
	)...)
	if spec.Workload == erda.Stateful && len(c.name) > plan.MaxStatefulSetNameLength {
		r.AddErrors(field.TooLong(name, c.name, plan.MaxStatefulSetNameLength))
	}
	if spec.Workload == erda.PerNode && ptr.Deref(spec.Replicas, 1) != 1 {
		r.addUnitNote(&c.unit, c.path.Child("replicas"), "PerNode runs one Pod on each node")
	}
	if _, set := spec.Annotations[erda.SSLAnnotation]; set {
		r.addUnitNote(&c.unit, c.path.Child("annotations").Key(erda.SSLAnnotation), "this annotation has an effect only on the application")
	}
}

// parseNestedAnnotations parses the value of an annotation that holds other annotations, as a YAML map.
func (r *renderer) parseNestedAnnotations(c *component, key string) (annotations map[string]string) {
	path := c.path.Child("annotations").Key(key)
	document := []byte(c.annotations[key])
	var tree yamltree.Node
	if limit := apivalidation.TotalAnnotationSizeLimitB; yamltree.Unmarshal(document, &tree) == nil && userfile.ExpandedSize(&tree, limit) > limit {
		r.AddErrors(field.Invalid(path, field.OmitValueType{}, "with its aliases expanded, the value is larger than the limit of 256 KiB"))
		return nil
	}
	if repeated, ok := errors.AsType[*userfile.RepeatedKeyError](userfile.Check(document)); ok {
		r.addUnitNote(&c.unit, path, repeated.LastWinsNote())
	}
	if err := yaml.Unmarshal(document, &annotations); err != nil {
		r.AddErrors(field.Invalid(path, field.OmitValueType{}, "must be a YAML map of annotations"))
	}
	r.AddErrors(validate.Sorted(apivalidation.ValidateAnnotations(annotations, path))...)
	return annotations
}

// containerCommand runs a command that has one item as a shell script. A command with several items is a program and its
// arguments. It runs directly, because "sh -c" would drop the arguments.
func containerCommand(command []string) []string {
	if len(command) == 1 {
		return []string{"/bin/sh", "-c", command[0]}
	}
	return command
}
