package cli

import (
	"context"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/workload"
)

// workload finds the one that NAME or KIND/NAME stands for, in the namespace that the flags name.
func (c cluster) workload(ctx context.Context, name string) (hub client.Client, kind workload.Kind, w workload.Workload, err error) {
	if hub, err = c.client(); err != nil {
		return nil, nil, nil, err
	}
	key := client.ObjectKey{Name: name}
	if key.Namespace, _, err = c.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, nil, nil, err
	}
	wanted, rest, qualified := strings.Cut(name, "/")
	if qualified {
		key.Name = rest
	}
	for _, candidate := range workload.Kinds() {
		if qualified && !strings.EqualFold(wanted, candidate.Name()) {
			continue
		}
		found := candidate.New()
		switch err := hub.Get(ctx, key, found.Object()); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, nil, nil, err
		case w != nil:
			return nil, nil, nil, fmt.Errorf("say %s/%s or %s/%[2]s", kind.Name(), name, candidate.Name())
		default:
			kind, w = candidate, found
		}
	}
	if w == nil {
		return nil, nil, nil, fmt.Errorf("namespace %s has no workload %s", key.Namespace, name)
	}
	return hub, kind, w, nil
}
