package application

import (
	"cmp"
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
	"github.com/seedbed-dev/seedbed/internal/workload/tenancy"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
	"github.com/seedbed-dev/seedbed/spoke/rollout"
	"github.com/seedbed-dev/seedbed/spoke/trust"
)

// render computes the application's objects with this spoke's settings, and pairs them with the record of what was applied.
func (r *Reconciler) render(ctx context.Context, s *scope) error {
	wanted, err := s.app.Plan(plan.MountsOf(s.pvcs))
	if err != nil {
		return conditions.Errorf(seedbed.ReasonInvalidSpec, "%v", err)
	}
	s.Notes = wanted.Notes
	settings, err := lookup.Datacenter(ctx, r.client, r.live, s.obj)
	if err != nil {
		return conditions.Errorf(seedbed.ReasonSpokeRefused, "%v", err)
	}
	if powers := wanted.KindsNeedingTrust(); len(powers) > 0 {
		if trusted, err := r.trusted(ctx, s); !trusted {
			return cmp.Or[error](err, conditions.Errorf(seedbed.ReasonNotTrusted, "%s", tenancy.UntrustedMessage(s.obj.GetNamespace(), powers)))
		}
	}
	if s.readAll {
		if s.contents, err = r.readContents(ctx, s, wanted.RolloutTriggers); err != nil {
			return err
		}
	}
	if err := r.clearClusterScopedNamespaces(wanted); err != nil {
		return err
	}
	wanted.PrepareForSpoke(s.obj, r.kind, plan.SpokeSettings{Datacenter: settings, ContentDigests: s.contents})
	if err := wanted.AddFencing(s.obj, r.Warden); err != nil {
		return conditions.Errorf(seedbed.ReasonSpokeRefused, "%v", err)
	}
	s.Parts = rollout.Match(wanted.Items, s.app.Progress().Objects)
	return nil
}

func (r *Reconciler) trusted(ctx context.Context, s *scope) (bool, error) {
	namespaces, err := trust.Namespaces(ctx, r.client)
	return slices.Contains(namespaces, s.obj.GetNamespace()), err
}

func (r *Reconciler) readContents(ctx context.Context, s *scope, refs []seedbed.Reference) (map[seedbed.Reference]string, error) {
	contents := map[seedbed.Reference]string{}
	for _, ref := range refs {
		obj := newObject(corev1.SchemeGroupVersion.WithKind(ref.Kind))
		switch err := r.live.Get(ctx, client.ObjectKey{Namespace: s.obj.GetNamespace(), Name: ref.Name}, obj); {
		case apierrors.IsNotFound(err):
			return nil, conditions.Errorf(seedbed.ReasonReferenceMissing, "Waiting for %s to be created in this namespace on the hub", reference.String(ref))
		case err != nil:
			return nil, refusalError(reference.String(ref), err)
		}
		contents[ref] = plan.ContentDigest(obj)
	}
	return contents, nil
}

// clearClusterScopedNamespaces clears the namespace of each custom resource whose CRD is cluster-scoped. The renderer cannot know the scope of a
// CRD that is not part of the application.
func (r *Reconciler) clearClusterScopedNamespaces(wanted *plan.Plan) error {
	for _, item := range wanted.Items {
		if item.CRDName == "" {
			continue
		}
		switch namespaced, err := r.client.IsObjectNamespaced(item.Object); {
		case meta.IsNoMatchError(err): // Applying the resource reports this error.
		case err != nil:
			return err
		case !namespaced:
			item.Object.SetNamespace("")
		}
	}
	return nil
}
