// Package crds installs and upgrades Seedbed's CRDs. It never changes a CRD that another product has installed.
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

// servedWithin is how long an API server may take to serve a new CRD.
const servedWithin = time.Minute

// Install creates or updates the CRDs in those files, and waits until they are served.
func Install(ctx context.Context, c client.Client, files ...string) error {
	for _, file := range files {
		crd, err := manifests.CRD(file)
		if err != nil {
			return err
		}
		lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
		if err := retry.OnError(retry.DefaultBackoff, lostRace, func() error { return put(ctx, c, crd.DeepCopy()) }); err != nil {
			return fmt.Errorf("install CRDs: %w", err)
		}
		if err := AwaitServed(ctx, c, c.RESTMapper(), crd.Name); err != nil {
			return err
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
	}
	if err := checkOwner(found); err != nil {
		return err
	}
	apiextensionsv1.SetObjectDefaults_CustomResourceDefinition(wanted)
	if equality.Semantic.DeepEqual(found.Spec, wanted.Spec) {
		return nil
	}
	found.Spec = wanted.Spec
	return c.Update(ctx, found)
}

// AwaitServed waits until a CRD is established and appears in discovery, which happens a little later.
func AwaitServed(ctx context.Context, c client.Reader, mapper meta.RESTMapper, name string) error {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	err := wait.PollUntilContextTimeout(ctx, 50*time.Millisecond, servedWithin, true, func(ctx context.Context) (bool, error) {
		if err := c.Get(ctx, client.ObjectKey{Name: name}, crd); err != nil || !apihelpers.IsCRDConditionTrue(crd, apiextensionsv1.Established) {
			return false, err
		}
		_, err := mapper.RESTMapping(schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}, crd.Spec.Versions[0].Name)
		if meta.IsNoMatchError(err) {
			return false, nil
		}
		return err == nil, err
	})
	if err != nil {
		return fmt.Errorf("wait for the CRD %s to be served: %w", name, err)
	}
	return nil
}
