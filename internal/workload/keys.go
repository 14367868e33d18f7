package workload

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// KeyPrefix starts the keys of Seedbed's own labels and annotations.
const KeyPrefix = "seedbed.dev/"

// tenantAnnotations lists the annotations that a tenant has most likely meant by an unknown one.
var tenantAnnotations = []string{
	seedbed.ClosedAnnotation, seedbed.EgressAnnotation, seedbed.IdleTimeoutAnnotation, seedbed.PlacementAnnotation, seedbed.SeedSelectorAnnotation,
}

// These are all of Seedbed's keys that a workload, a template, a pool or a claim can have. They include those of a copy, which someone may
// export from a spoke and apply to a hub.
var (
	validLabels = sets.New(
		seedbed.SeedLabel, seedbed.DatacenterLabel, seedbed.IDPrefixLabel, seedbed.RetiredLabel, seedbed.RestoredAnnotation, seedbed.FleetLabel, seedbed.BindingIDLabel,
	)
	validAnnotations = sets.New(tenantAnnotations...).Insert(
		seedbed.WakeAnnotation, seedbed.DeleteClaimsAnnotation, seedbed.OverwriteCopyAnnotation, seedbed.RestoredAnnotation, seedbed.BindingAnnotation,
		seedbed.E2BAnnotation, seedbed.E2BEgressAnnotation, seedbed.EnvAnnotation,
		seedbed.EnvironmentAnnotation, seedbed.FailuresAnnotation, seedbed.ResizeAnnotation,
		seedbed.DeliveryAnnotation, seedbed.SpareAnnotation, seedbed.SuppliedAnnotation, seedbed.PodAdditionsAnnotation,
	)
)

// CheckKeys refuses a label or an annotation that has Seedbed's prefix and that no such object can have. Otherwise a misspelt network rule
// would mean an open network, and a misspelt seed selector would mean any Seed. It reports only one key, so that the message stays short.
func CheckKeys(metadata metav1.Object, path *field.Path) field.ErrorList {
	label, annotation := invalidKeys(metadata)
	switch {
	case validAnnotations.Has(label):
		return field.ErrorList{field.Forbidden(path.Child("labels").Key(label), "this key has an effect only as an annotation")}
	case label != "":
		return field.ErrorList{field.Forbidden(path.Child("labels").Key(label), "Seedbed has no such label for this object: remove it, or give it a prefix of your own")}
	case annotation != "":
		return field.ErrorList{field.Forbidden(path.Child("annotations").Key(annotation),
			"Seedbed has no such annotation for this object: remove it, or use one of "+strings.Join(tenantAnnotations, ", "))}
	}
	return nil
}

// CheckAllKeys applies CheckKeys to a workload and, if that is a Sandbox, to its Pod template. The template must be inline.
func CheckAllKeys(w Workload) error {
	errs := CheckKeys(w.Object(), field.NewPath("metadata"))
	if sandbox := AsSandbox(w); sandbox != nil {
		if pod, err := sandbox.Spec.PodTemplate(); err == nil { // Requirements reports a malformed template.
			path := field.NewPath("spec", "template", "metadata")
			errs = append(errs, CheckKeys(pod, path)...)
			for _, key := range []string{seedbed.PlacementAnnotation, seedbed.SeedSelectorAnnotation} {
				if metav1.HasAnnotation(pod.ObjectMeta, key) {
					errs = append(errs, field.Forbidden(path.Child("annotations").Key(key), "this key has no effect in a Pod template: move it to the metadata of the Sandbox or the pool"))
				}
			}
		}
	}
	return errs.ToAggregate()
}

func invalidKeys(metadata metav1.Object) (label, annotation string) {
	return firstInvalidKey(metadata.GetLabels(), validLabels), firstInvalidKey(metadata.GetAnnotations(), validAnnotations)
}

func firstInvalidKey(entries map[string]string, valid sets.Set[string]) (first string) {
	for key := range entries {
		// An API server accepts capital letters in the prefix of an annotation's key.
		if len(key) > len(KeyPrefix) && strings.EqualFold(key[:len(KeyPrefix)], KeyPrefix) && !valid.Has(key) {
			first = min(cmp.Or(first, key), key)
		}
	}
	return first
}
