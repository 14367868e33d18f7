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
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// lister lists a hub's objects page by page. It keeps the first error, and lists nothing after that, so callers check for an
// error only once.
type lister struct {
	hub client.Reader
	err error
}

func (l *lister) list(ctx context.Context, kind schema.GroupVersionKind, options ...client.ListOption) (objects []*unstructured.Unstructured) {
	for next := ""; l.err == nil; {
		page := &unstructured.UnstructuredList{}
		page.SetGroupVersionKind(kind)
		l.err = l.hub.List(ctx, page, append(options, client.Limit(500), client.Continue(next))...)
		for i := range page.Items {
			objects = append(objects, &page.Items[i])
		}
		if next = page.GetContinue(); next == "" {
			break
		}
	}
	return objects
}

// generatedSecrets names the Secrets whose keys every new hub makes for itself. Seedlets, sandbox IDs and envVars depend on the first hub's.
var generatedSecrets = []string{seedbed.LinkName, seedbed.EdgeName}

// Take reads a backup from a running hub. It lists the workloads first. Everything that a workload depends on was created before
// the workload, so the later lists include it.
func Take(ctx context.Context, hub client.Reader, now time.Time) (*Backup, error) {
	fleet, err := readFleet(ctx, hub)
	if err != nil {
		return nil, err
	}
	l := &lister{hub: hub}
	hubNamespace := client.InNamespace(fleet.Status.Namespace)
	coreKind, seedbedKind := corev1.SchemeGroupVersion.WithKind, seedbed.GroupVersion.WithKind
	workloads, tombstones := l.workloads(ctx)
	workloads = append(workloads, l.pools(ctx)...)
	tombstones = append(tombstones, l.list(ctx, seedbedKind("Tombstone"))...)
	settings := slices.Concat(l.list(ctx, seedbedKind("PlacementPolicy")), l.list(ctx, seedbedKind("FleetQuota")), l.sandboxTemplates(ctx),
		l.listIfServed(ctx, seedbedKind("DataDeletion")), l.listIfServed(ctx, seedbedKind("APIKey")))
	revisions := l.list(ctx, appsv1.SchemeGroupVersion.WithKind("ControllerRevision"), hubNamespace, client.MatchingLabelsSelector{Selector: templates.Selector})

	usedNamespaces := sets.New[string]()
	for _, obj := range slices.Concat(workloads, settings) {
		usedNamespaces.Insert(obj.GetNamespace())
	}
	namespaces := slices.DeleteFunc(l.list(ctx, coreKind("Namespace")), func(namespace *unstructured.Unstructured) bool {
		return !usedNamespaces.Has(namespace.GetName()) || namespace.GetName() == string(hubNamespace)
	})
	var contents []*unstructured.Unstructured
	for _, namespace := range namespaces {
		for _, kind := range []string{"ConfigMap", "Secret", "ServiceAccount", "PodTemplate"} {
			contents = append(contents, slices.DeleteFunc(l.list(ctx, coreKind(kind), client.InNamespace(namespace.GetName())), isClusterSpecific)...)
		}
	}
	for _, obj := range contents {
		l.err = cmp.Or(l.err, recordSavedVersion(obj))
	}
	seeds, credentialNames, linkAccountNames := l.list(ctx, seedbedKind("Seed")), sets.New(generatedSecrets...), sets.New[string]()
	for _, seed := range seeds {
		typed := &seedbed.Seed{}
		l.err = cmp.Or(l.err, runtime.DefaultUnstructuredConverter.FromUnstructured(seed.Object, typed))
		credentialNames.Insert(credential.SecretOf(typed).Name)
		linkAccountNames.Insert(credential.LinkAccount("", typed.Name).Name)
		markAsRestored(seed, "true")
		// The drain may be cancelled after the backup is taken, so only the cordon is saved.
		unstructured.RemoveNestedField(seed.Object, "spec", "drain")
	}
	credentials := slices.DeleteFunc(l.list(ctx, coreKind("Secret"), hubNamespace), func(secret *unstructured.Unstructured) bool { return !credentialNames.Has(secret.GetName()) })
	// With these and the relays' authority, a seedlet that dials the link's own address finds a restored hub by itself.
	linkAccounts := slices.DeleteFunc(l.list(ctx, coreKind("ServiceAccount"), hubNamespace), func(account *unstructured.Unstructured) bool { return !linkAccountNames.Has(account.GetName()) })

	// The credentials are restored last, so that a running hub cannot reach a spoke before it knows all the workloads that it
	// should find there.
	b := &Backup{Header: Header{Format: Format, FleetID: fleet.Spec.ID, Taken: metav1.NewTime(now), Namespace: string(hubNamespace)}}
	b.Objects = slices.Concat(namespaces, contents, settings, revisions, tombstones, seeds, workloads, credentials, linkAccounts)
	for _, obj := range b.Objects {
		obj.Object["metadata"] = portableMetadata(obj)
	}
	for _, obj := range slices.Concat(namespaces, settings, seeds) {
		delete(obj.Object, "status")
	}
	return b, l.err
}

// workloads returns the workloads to save. For a workload that is being deleted it returns a Tombstone instead, unless the
// workload's copy is meant to stay on the spoke as an orphan.
func (l *lister) workloads(ctx context.Context) (kept, tombstones []*unstructured.Unstructured) {
	for _, kind := range workload.Kinds() {
		for _, obj := range l.list(ctx, workload.GroupVersionResource(kind).GroupVersion().WithKind(kind.Name())) {
			switch b, bound := binding.Of(obj); {
			case obj.GetDeletionTimestamp() == nil:
				if phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase"); !kind.RunsOnce() || !agents.SandboxPhase(phase).Final() {
					trimStatusToDataRecord(obj)
				}
				markAsRestored(obj, recovery.Origin(obj))
				kept = append(kept, obj)
			case bound && !b.Left && !slices.Contains(obj.GetFinalizers(), metav1.FinalizerOrphanDependents):
				content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(failover.NewTombstone(kind, client.ObjectKeyFromObject(obj), b))
				tombstone := &unstructured.Unstructured{Object: content}
				tombstone.SetGroupVersionKind(seedbed.GroupVersion.WithKind("Tombstone"))
				tombstones = append(tombstones, tombstone)
				l.err = cmp.Or(l.err, err)
			}
		}
	}
	return kept, tombstones
}

// trimStatusToDataRecord reduces the status of an unfinished workload to the facts that no spoke can report to a restored hub:
// which PVCs the workload had, and whether it has lost data.
func trimStatusToDataRecord(obj *unstructured.Unstructured) {
	status, _ := obj.Object["status"].(map[string]any)
	record := map[string]any{}
	if pvcs, has := status["volumeClaims"]; has {
		record["volumeClaims"] = pvcs
	}
	conditions, _ := status["conditions"].([]any)
	for _, condition := range conditions {
		if fields, _ := condition.(map[string]any); fields["type"] == seedbed.WorkloadDataLost {
			record["conditions"] = []any{condition}
		}
	}
	obj.Object["status"] = record
	if len(record) == 0 {
		delete(obj.Object, "status")
	}
}

// listIfServed returns no objects if the hub is too old to serve their kind, so that such a hub can be backed up before it is upgraded.
func (l *lister) listIfServed(ctx context.Context, kind schema.GroupVersionKind) []*unstructured.Unstructured {
	separate := &lister{hub: l.hub}
	records := separate.list(ctx, kind)
	if !meta.IsNoMatchError(separate.err) {
		l.err = cmp.Or(l.err, separate.err)
	}
	return records
}

// sandboxTemplates lists the SandboxTemplates, except those that a SandboxSet has saved. A restored SandboxSet saves its own again.
func (l *lister) sandboxTemplates(ctx context.Context) []*unstructured.Unstructured {
	return slices.DeleteFunc(l.list(ctx, agents.GroupVersion.WithKind(agents.SandboxTemplateKind)), func(template *unstructured.Unstructured) bool {
		owner := metav1.GetControllerOf(template)
		return owner != nil && owner.Kind == agents.SandboxSetKind
	})
}

// pools returns the SandboxSets and SandboxClaims. They are restored after the Sandboxes, so that each pool finds its members.
func (l *lister) pools(ctx context.Context) (kept []*unstructured.Unstructured) {
	for _, kind := range []string{agents.SandboxSetKind, agents.SandboxClaimKind} {
		for _, obj := range l.list(ctx, agents.GroupVersion.WithKind(kind)) {
			if phase, _, _ := unstructured.NestedString(obj.Object, "status", "phase"); phase != string(agents.ClaimCompleted) {
				delete(obj.Object, "status")
			}
			if obj.GetDeletionTimestamp() == nil {
				markAsRestored(obj, recovery.Origin(obj))
				kept = append(kept, obj)
			}
		}
	}
	return kept
}

func markAsRestored(obj client.Object, value string) {
	obj.SetAnnotations(labels.Merge(obj.GetAnnotations(), labels.Set{seedbed.RestoredAnnotation: value}))
}

// recordSavedVersion annotates a ConfigMap or Secret with its version, so that a restored hub can tell whether a spoke has a
// later version. The annotation is left out if it would exceed the size limit for annotations.
func recordSavedVersion(obj *unstructured.Unstructured) error {
	typed := map[string]client.Object{"ConfigMap": &corev1.ConfigMap{}, "Secret": &corev1.Secret{}}[obj.GetKind()]
	if typed == nil {
		return nil
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, typed); err != nil {
		return err
	}
	annotations := labels.Merge(obj.GetAnnotations(), labels.Set{seedbed.SavedVersionAnnotation: refsync.SavedVersion(typed)})
	if apivalidation.ValidateAnnotationsSize(annotations) == nil {
		obj.SetAnnotations(annotations)
	}
	return nil
}

// isClusterSpecific reports whether an object is valid only in the cluster that it was read from, and so must not be saved.
func isClusterSpecific(obj *unstructured.Unstructured) bool {
	return obj.GetName() == "kube-root-ca.crt" || obj.Object["type"] == string(corev1.SecretTypeServiceAccountToken) || obj.Object["type"] == "helm.sh/release.v1"
}

// portableMetadata returns the part of an object's metadata that can be restored to another cluster. It omits owner references,
// because the new cluster's garbage collector would not find the owners, and would delete the object.
func portableMetadata(obj *unstructured.Unstructured) any {
	kept, annotations := &unstructured.Unstructured{}, obj.GetAnnotations()
	delete(annotations, seedbed.FailoverAnnotation)
	// These two annotations are requests about the copies and PVCs that existed when they were set.
	delete(annotations, seedbed.OverwriteCopyAnnotation)
	delete(annotations, seedbed.DeleteClaimsAnnotation)
	kept.SetNamespace(obj.GetNamespace())
	kept.SetName(obj.GetName())
	kept.SetLabels(obj.GetLabels())
	kept.SetAnnotations(annotations)
	// The finalizer is kept so that deleting a restored workload also deletes its copy, even before the hub has adopted the copy.
	if slices.Contains(obj.GetFinalizers(), seedbed.BindingFinalizer) {
		kept.SetFinalizers([]string{seedbed.BindingFinalizer})
	}
	return kept.Object["metadata"]
}
