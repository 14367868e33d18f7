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

// render matches the application's plan, fitted to this spoke, with the record of what was applied.
func (r *Reconciler) render(ctx context.Context, p *pass) error {
	wanted, err := p.app.Plan(plan.MountsOf(p.claims))
	if err != nil {
		return conditions.Errorf(seedbed.ReasonInvalidSpec, "%v", err)
	}
	p.Notes = wanted.Notes
	settings, err := lookup.Datacenter(ctx, r.client, r.live, p.obj)
	if err != nil {
		return conditions.Errorf(seedbed.ReasonSpokeRefused, "%v", err)
	}
	if powers := wanted.Powers(); len(powers) > 0 {
		if trusted, err := r.trusted(ctx, p); !trusted {
			return cmp.Or[error](err, conditions.Errorf(seedbed.ReasonNotTrusted, "%s", tenancy.UntrustedMessage(p.obj.GetNamespace(), powers)))
		}
	}
	if p.thorough {
		if p.contents, err = r.readContents(ctx, p, wanted.Followed); err != nil {
			return err
		}
	}
	if err := r.findScopes(wanted); err != nil {
		return err
	}
	wanted.Settle(p.obj, r.kind, plan.SpokeSettings{Datacenter: settings, Contents: p.contents})
	if err := wanted.Fence(p.obj, r.Warden); err != nil {
		return conditions.Errorf(seedbed.ReasonSpokeRefused, "%v", err)
	}
	p.Parts = rollout.Match(wanted.Items, p.app.Progress().Objects)
	return nil
}

func (r *Reconciler) trusted(ctx context.Context, p *pass) (bool, error) {
	namespaces, err := trust.Namespaces(ctx, r.client)
	return slices.Contains(namespaces, p.obj.GetNamespace()), err
}

func (r *Reconciler) readContents(ctx context.Context, p *pass, refs []seedbed.Reference) (map[seedbed.Reference]string, error) {
	contents := map[seedbed.Reference]string{}
	for _, ref := range refs {
		obj := newObject(corev1.SchemeGroupVersion.WithKind(ref.Kind))
		switch err := r.live.Get(ctx, client.ObjectKey{Namespace: p.obj.GetNamespace(), Name: ref.Name}, obj); {
		case apierrors.IsNotFound(err):
			return nil, conditions.Errorf(seedbed.ReasonReferenceMissing, "Waiting for %s to be created in this namespace on the hub", reference.String(ref))
		case err != nil:
			return nil, refusal(reference.String(ref), err)
		}
		contents[ref] = plan.Content(obj)
	}
	return contents, nil
}

// findScopes takes the namespace from custom resources whose CRD, which comes from elsewhere, gives them none.
func (r *Reconciler) findScopes(wanted *plan.Plan) error {
	for _, item := range wanted.Items {
		if item.Definition == "" {
			continue
		}
		switch namespaced, err := r.client.IsObjectNamespaced(item.Object); {
		case meta.IsNoMatchError(err): // applying it will say so
		case err != nil:
			return err
		case !namespaced:
			item.Object.SetNamespace("")
		}
	}
	return nil
}
