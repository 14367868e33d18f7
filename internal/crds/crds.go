// Package crds installs and upgrades Seedbed's CRDs, and leaves other products' alone.
//
// It is not part of Seedbed's public Go API.
package crds

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/manifests"
)

const (
	ownerLabel = "app.kubernetes.io/part-of"
	owner      = "seedbed"
	// servedWithin is how long an API server may take to serve a new CRD.
	servedWithin = time.Minute
)

// ForeignError means that the cluster has a CRD of that name from another product.
type ForeignError struct {
	Name string
}

func (e *ForeignError) Error() string {
	return fmt.Sprintf("the CRD %s belongs to another product (it lacks the label %s=%s)", e.Name, ownerLabel, owner)
}

// Install brings the CRDs in those files up to date, and waits until they are served.
func Install(ctx context.Context, c client.Client, files ...string) error {
	var installed []*apiextensionsv1.CustomResourceDefinition
	for _, file := range files {
		crd, err := manifests.CRD(file)
		if err != nil {
			return err
		}
		lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
		if err := retry.OnError(retry.DefaultBackoff, lostRace, func() error { return put(ctx, c, crd.DeepCopy()) }); err != nil {
			return fmt.Errorf("install CRDs: %w", err)
		}
		installed = append(installed, crd)
	}
	for _, crd := range installed {
		if err := awaitServed(ctx, c, crd); err != nil {
			return fmt.Errorf("wait for the CRD %s to be served: %w", crd.Name, err)
		}
	}
	return nil
}

func put(ctx context.Context, c client.Client, wanted *apiextensionsv1.CustomResourceDefinition) error {
	found := &apiextensionsv1.CustomResourceDefinition{}
	err := c.Get(ctx, client.ObjectKeyFromObject(wanted), found)
	switch {
	case apierrors.IsNotFound(err):
		return c.Create(ctx, wanted)
	case err != nil:
		return err
	case found.Labels[ownerLabel] != owner:
		return &ForeignError{Name: found.Name}
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(wanted)
	if equality.Semantic.DeepEqual(found.Spec, wanted.Spec) {
		return nil
	}
	found.Spec = wanted.Spec
	return c.Update(ctx, found)
}

// awaitServed also waits for discovery, which trails the condition Established.
func awaitServed(ctx context.Context, c client.Client, crd *apiextensionsv1.CustomResourceDefinition) error {
	return wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, servedWithin, true, func(ctx context.Context) (bool, error) {
		if err := c.Get(ctx, client.ObjectKeyFromObject(crd), crd); err != nil || !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			return false, err
		}
		_, err := c.RESTMapper().RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, crd.Spec.Versions[0].Name)
		if meta.IsNoMatchError(err) {
			return false, nil
		}
		return err == nil, err
	})
}
