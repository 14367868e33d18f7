package forecast

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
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
	drafts []*unstructured.Unstructured
}

func (c withDrafts) Get(ctx context.Context, key client.ObjectKey, obj client.Object, options ...client.GetOption) error {
	kind, err := c.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	for _, draft := range c.drafts {
		if draft.GroupVersionKind() == kind && client.ObjectKeyFromObject(draft) == key {
			return Decode(draft, obj)
		}
	}
	return c.Client.Get(ctx, key, obj, options...)
}

// Decode turns a draft into its type. An unknown key is an error.
func Decode(draft *unstructured.Unstructured, into client.Object) error {
	data, err := draft.MarshalJSON()
	if err != nil {
		return err
	}
	unknown, err := kjson.UnmarshalStrict(data, into)
	if err = cmp.Or(err, errors.Join(unknown...)); err != nil {
		return fmt.Errorf("%s %s: %w", draft.GetKind(), draft.GetName(), err)
	}
	return nil
}
