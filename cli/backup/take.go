package backup

import (
	"cmp"
	"context"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/failover"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/hub/refsync"
	"github.com/seedbed-dev/seedbed/hub/templates"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// taker lists a hub's objects. It keeps the first error, and then lists no more.
type taker struct {
	hub client.Reader
	err error
}

func (t *taker) list(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) (objects []*unstructured.Unstructured) {
	for next := ""; t.err == nil; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(kind)
		t.err = t.hub.List(ctx, page, append(options, client.Limit(500), client.Continue(next))...)
		for i := range page.Items {
			objects = append(objects, &page.Items[i])
		}
		if next = page.GetContinue(); next == "" {
			break
		}
	}
	return objects
}

// Take reads a running hub. Workloads come first, since all that they depend on is made before them.
func Take(ctx context.Context, hub client.Reader, now time.Time) (*Backup, error) {
	fleet, err := theFleet(ctx, hub)
	if err != nil {
		return nil, err
	}
	t, own, core, ours := &taker{hub: hub}, client.InNamespace(fleet.Status.Namespace), corev1.SchemeGroupVersion.WithKind, seedbed.GroupVersion.WithKind
	workloads, stones := t.workloads(ctx)
	workloads = append(workloads, t.pools(ctx)...)
	stones = append(stones, t.list(ctx, ours("Tombstone"))...)
	terms := slices.Concat(t.list(ctx, ours("PlacementPolicy")), t.list(ctx, ours("FleetQuota")), t.list(ctx, agents.GroupVersion.WithKind("SandboxTemplate")), t.deletions(ctx))
	snapshots := t.list(ctx, appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), own, client.MatchingLabelsSelector{Selector: templates.Selector})

	used := sets.New[string]()
	for _, obj := range slices.Concat(workloads, terms) {
		used.Insert(obj.GetNamespace())
	}
	namespaces := slices.DeleteFunc(t.list(ctx, core("Namespace")), func(namespace *unstructured.Unstructured) bool {
		return !used.Has(namespace.GetName()) || namespace.GetName() == string(own)
	})
	var contents []*unstructured.Unstructured
	for _, namespace := range namespaces {
		for _, kind := range []string{"ConfigMap", "Secret", "ServiceAccount", "PodTemplate"} {
			contents = append(contents, slices.DeleteFunc(t.list(ctx, core(kind), client.InNamespace(namespace.GetName())), ofThisCluster)...)
		}
	}
	for _, obj := range contents {
		t.err = cmp.Or(t.err, noteVersion(obj))
	}
	seeds, named := t.list(ctx, ours("Seed")), sets.New[string]()
	for _, seed := range seeds {
		name, _, _ := unstructured.NestedString(seed.Object, "spec", "connection", "kubeconfigSecretRef", "name")
		named.Insert(name)
		annotate(seed, "true")
		unstructured.RemoveNestedField(seed.Object, "spec", "drain") // it may have been called off since; the cordon stays
	}
	credentials := slices.DeleteFunc(t.list(ctx, core("Secret"), own), func(secret *unstructured.Unstructured) bool { return !named.Has(secret.GetName()) })

	// With the credentials last, a running hub reaches no spoke until it knows all that it should find there.
	b := &Backup{Header: Header{Format: Format, FleetID: fleet.Spec.ID, Taken: metav1.NewTime(now), Namespace: string(own)}}
	b.Objects = slices.Concat(namespaces, contents, terms, snapshots, stones, seeds, workloads, credentials)
	for _, obj := range b.Objects {
		obj.Object["metadata"] = portable(obj)
	}
	for _, obj := range slices.Concat(namespaces, terms, seeds) {
		delete(obj.Object, "status")
	}
	return b, t.err
}

// workloads has a Tombstone stand for each that is being deleted, unless its copy is to stay as an orphan.
func (t *taker) workloads(ctx context.Context) (kept, stones []*unstructured.Unstructured) {
	for _, kind := range workload.Kinds() {
		for _, obj := range t.list(ctx, workload.GroupVersionResource(kind).GroupVersion().WithKind(kind.Name())) {
			switch b, bound := binding.Of(obj); {
			case obj.GetDeletionTimestamp() == nil:
				if phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase"); !kind.RunsOnce() || !agents.SandboxPhase(phase).Final() {
					keepDataRecord(obj)
				}
				annotate(obj, recovery.Origin(obj))
				kept = append(kept, obj)
			case bound && !b.Left && !slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents):
				content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(failover.For(kind, client.ObjectKeyFromObject(obj), b))
				stone := &unstructured.Unstructured{Object: content}
				stone.SetGroupVersionKind(seedbed.GroupVersion.WithKind("Tombstone"))
				stones, t.err = append(stones, stone), cmp.Or(t.err, err)
			}
		}
	}
	return kept, stones
}

// keepDataRecord cuts the status of a workload that has not finished down to what no spoke can
// tell a restored hub again: which volumes the workload had, and whether it has lost any.
func keepDataRecord(obj *unstructured.Unstructured) {
	status, _ := obj.Object["status"].(map[string]any)
	record := map[string]any{}
	if claims, has := status["volumeClaims"]; has {
		record["volumeClaims"] = claims
	}
	conditions, _ := status["conditions"].([]any)
	for _, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["type"] == seedbed.WorkloadDataLost {
			record["conditions"] = []any{condition}
		}
	}
	if obj.Object["status"] = record; len(record) == 0 {
		delete(obj.Object, "status")
	}
}

// deletions returns none from a hub that is too old to have that kind, so that it can be backed up before its upgrade.
func (t *taker) deletions(ctx context.Context) []*unstructured.Unstructured {
	own := &taker{hub: t.hub}
	records := own.list(ctx, seedbed.GroupVersion.WithKind("DataDeletion"))
	if !meta.IsNoMatchError(own.err) {
		t.err = cmp.Or(t.err, own.err)
	}
	return records
}

// pools returns the sets and their claims. They are restored after the Sandboxes, so that a set finds its members.
func (t *taker) pools(ctx context.Context) (kept []*unstructured.Unstructured) {
	for _, kind := range []string{agents.SandboxSetKind, agents.SandboxClaimKind} {
		for _, obj := range t.list(ctx, agents.GroupVersion.WithKind(kind)) {
			if phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase"); phase != string(agents.ClaimCompleted) {
				delete(obj.Object, "status")
			}
			if annotate(obj, recovery.Origin(obj)); obj.GetDeletionTimestamp() == nil {
				kept = append(kept, obj)
			}
		}
	}
	return kept
}

func annotate(obj client.Object, restored string) {
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{seedbed.RestoredAnnotation: restored}))
}

// noteVersion lets a restored hub tell whether a spoke has a later version of a ConfigMap or Secret. One whose annotations are full goes without.
func noteVersion(obj *unstructured.Unstructured) error {
	typed := map[string]client.Object{"ConfigMap": &corev1.ConfigMap{}, "Secret": &corev1.Secret{}}[obj.GetKind()]
	if typed == nil {
		return nil
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed); err != nil {
		return err
	}
	notes := labels.Merge(obj.GetAnnotations(), labels.Set{seedbed.SavedVersionAnnotation: refsync.SavedVersion(typed)})
	if apivalidation.ValidateAnnotationsSize(notes) == nil {
		obj.SetAnnotations(notes)
	}
	return nil
}

func ofThisCluster(obj *unstructured.Unstructured) bool {
	return obj.GetName() == "kube-root-ca.crt" || obj.Object["type"] == string(corev1.SecretTypeServiceAccountToken) || obj.Object["type"] == "helm.sh/release.v1"
}

// portable drops owners too, since a new cluster's garbage collector would not find them, and delete the object.
func portable(obj *unstructured.Unstructured) any {
	kept, notes := &unstructured.Unstructured{}, obj.GetAnnotations()
	delete(notes, seedbed.FailoverAnnotation)
	// These were orders for the copies and claims of their time.
	delete(notes, seedbed.OverwriteCopyAnnotation)
	delete(notes, seedbed.DeleteClaimsAnnotation)
	kept.SetNamespace(obj.GetNamespace())
	kept.SetName(obj.GetName())
	kept.SetLabels(obj.GetLabels())
	kept.SetAnnotations(notes)
	if slices.Contains(obj.GetFinalizers(), seedbed.BindingFinalizer) { // so that a deletion reaches the copy even before that is taken up
		kept.SetFinalizers([]string{seedbed.BindingFinalizer})
	}
	return kept.Object["metadata"]
}
