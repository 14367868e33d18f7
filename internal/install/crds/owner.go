package crds

import (
	"context"
	"errors"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
)

// The label that marks a CRD as Seedbed's.
const (
	OwnerLabel = "app.kubernetes.io/part-of"
	Owner      = "seedbed"
)

// CheckOwner returns an error if the cluster has a CRD of that name from another product.
func CheckOwner(ctx context.Context, c client.Reader, name string) error {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := c.Get(ctx, client.ObjectKey{Name: name}, crd); err != nil {
		return client.IgnoreNotFound(err)
	}
	return checkOwner(crd)
}

// CheckSandboxOwner returns an error if the seedlet's own runtime would compete with another Sandbox controller.
func CheckSandboxOwner(ctx context.Context, c client.Reader) error {
	err := CheckOwner(ctx, c, "sandboxes."+agents.GroupVersion.Group)
	if errors.Is(err, ErrForeign) {
		return fmt.Errorf("%w: to let that product's controller run Sandboxes, use --sandbox-runtime=external", err)
	}
	return err
}

// ErrForeign means that Seedbed did not install a CRD.
var ErrForeign = fmt.Errorf("belongs to another product (it lacks the label %s=%s)", OwnerLabel, Owner)

func checkOwner(crd *apiextensionsv1.CustomResourceDefinition) error {
	if crd.Labels[OwnerLabel] != Owner {
		return fmt.Errorf("the CRD %s %w", crd.Name, ErrForeign)
	}
	return nil
}

// Set holds CRDs by name.
type Set map[string]*apiextensionsv1.CustomResourceDefinition

// Owned returns Seedbed's CRDs in a cluster.
func Owned(ctx context.Context, c client.Reader) (Set, error) {
	list := &apiextensionsv1.CustomResourceDefinitionList{}
	err := c.List(ctx, list, client.MatchingLabels{OwnerLabel: Owner})
	set := Set{}
	for i := range list.Items {
		set[list.Items[i].Name] = &list.Items[i]
	}
	return set, err
}

// Defines reports whether one of the CRDs defines that kind.
func (s Set) Defines(kind schema.GroupKind) bool {
	for _, crd := range s {
		if crd.Spec.Group == kind.Group && crd.Spec.Names.Kind == kind.Kind {
			return true
		}
	}
	return false
}

// IsUnserved reports whether a read failed because the object does not exist, or because the cluster does not serve its kind.
func IsUnserved(err error) bool {
	return meta.IsNoMatchError(err) || apierrors.IsNotFound(err)
}
