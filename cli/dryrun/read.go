package dryrun

import (
	"context"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/manifest"
)

// visibleSeeds lists the Seeds or, for a caller who may not, gets those that its roles name.
func visibleSeeds(ctx context.Context, hub client.Client) (seeds []seedbed.Seed, partial bool, err error) {
	list := &seedbed.SeedList{}
	if err := hub.List(ctx, list); !apierrors.IsForbidden(err) {
		return list.Items, false, err
	}
	review := &authorizationv1.SelfSubjectRulesReview{Spec: authorizationv1.SelfSubjectRulesReviewSpec{Namespace: metav1.NamespaceDefault}}
	if err := hub.Create(ctx, review); err != nil {
		return nil, true, err
	}
	names := sets.New[string]()
	for _, rule := range review.Status.ResourceRules {
		if slices.Contains(rule.Resources, "seeds") {
			names.Insert(rule.ResourceNames...)
		}
	}
	for _, name := range sets.List(names) {
		switch seed := (seedbed.Seed{}); {
		case hub.Get(ctx, client.ObjectKey{Name: name}, &seed) == nil:
			seeds = append(seeds, seed)
		case ctx.Err() != nil:
			return nil, true, ctx.Err()
		}
	}
	return seeds, true, nil
}

// withDrafts gets an object from the drafts, if it is among them.
type withDrafts struct {
	client.Client
	drafts manifest.Objects
}

func (c withDrafts) Get(ctx context.Context, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
	if err := c.drafts.Get(ctx, key, obj); !apierrors.IsNotFound(err) {
		return err
	}
	return c.Client.Get(ctx, key, obj, options...)
}
