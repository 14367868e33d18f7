package spoke

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/manifests"
	"github.com/seedbed-dev/seedbed/spoke/lookup"
)

var definitions = map[workload.Kind]string{
	workload.Sandboxes: manifests.SandboxCRD, workload.Erdas: manifests.ErdaCRD, workload.PodSpecApps: manifests.PodSpecAppCRD,
}

// ownKinds returns the workload kinds that the seedlet runs itself.
func ownKinds(ctx context.Context, c client.Reader, options Options) (own []workload.Kind, err error) {
	if options.SandboxRuntime == string(seedbed.SandboxRuntimeBuiltin) {
		if err := crds.CheckSandboxOwner(ctx, c); err != nil {
			return nil, err
		}
		own = append(own, workload.Sandboxes)
	}
	if !options.Applications {
		return own, nil
	}
	switch err := crds.CheckOwner(ctx, c, "erdas."+erda.GroupVersion.Group); {
	case errors.Is(err, crds.ErrForeign):
		log.FromContext(ctx).Info("The seedlet will not run Erdas, because another product owns their CRD", "cause", err.Error())
	case err != nil:
		return nil, err
	default:
		own = append(own, workload.Erdas)
	}
	return append(own, workload.PodSpecApps), nil
}

func installCRDs(ctx context.Context, c client.Client, own []workload.Kind) error {
	var files []string
	for _, kind := range own {
		files = append(files, definitions[kind])
	}
	return crds.Install(ctx, c, append(files, manifests.SeedletCRD)...)
}

// indexByBinding adds the indexes by which the controllers find a copy's PVCs, and a PVC's copy.
func indexByBinding(ctx context.Context, indexer client.FieldIndexer, own []workload.Kind) error {
	if len(own) == 0 {
		return nil // The seedlet then has no permission to watch PVCs.
	}
	err := lookup.IndexByBinding(ctx, indexer, &corev1.PersistentVolumeClaim{})
	for _, kind := range own {
		err = errors.Join(err, lookup.IndexByBinding(ctx, indexer, kind.New().Object()))
	}
	return err
}
