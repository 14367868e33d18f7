package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// target is the workload that a command is about.
type target struct {
	workload.Workload
	kind workload.Kind
	hub  client.Client
}

func (t *target) String() string        { return workload.NameOf(t.kind, t.Workload) }
func (t *target) key() client.ObjectKey { return client.ObjectKeyFromObject(t.Object()) }

var errDeleted = errors.New("has been deleted")

// refresh fails with errDeleted if the workload is gone, or another has taken its name.
func (t *target) refresh(ctx context.Context) error {
	fresh := t.kind.New()
	if err := t.hub.Get(ctx, t.key(), fresh.Object()); client.IgnoreNotFound(err) != nil {
		return err
	}
	if fresh.Object().GetUID() != t.Object().GetUID() {
		return fmt.Errorf("%s %w", t, errDeleted)
	}
	t.Workload = fresh
	return nil
}

// workload finds the one that NAME or KIND/NAME stands for, in the namespace that the flags name.
func (c cluster) workload(ctx context.Context, name string) (*target, error) {
	hub, err := c.client()
	if err != nil {
		return nil, err
	}
	key, kinds := client.ObjectKey{Name: name}, workload.Kinds()
	if key.Namespace, _, err = c.ToRawKubeConfigLoader().Namespace(); err != nil {
		return nil, err
	}
	if word, rest, qualified := strings.Cut(name, "/"); qualified {
		if key.Name, kinds = rest, []workload.Kind{workload.KindNamed(word)}; kinds[0] == nil {
			return nil, fmt.Errorf("%s is no kind of workload: say sandbox, erda or podspecapp", word)
		}
	}
	var found *target
	var denial error
	for _, kind := range kinds {
		w := kind.New()
		switch err := hub.Get(ctx, key, w.Object()); {
		case apierrors.IsNotFound(err):
		case apierrors.IsForbidden(err):
			denial = cmp.Or(denial, err)
		case err != nil:
			return nil, err
		case found != nil:
			return nil, fmt.Errorf("say %s/%s or %s/%[2]s", found.kind.Name(), name, kind.Name())
		default:
			found = &target{w, kind, hub}
		}
	}
	if found == nil {
		return nil, cmp.Or(denial, fmt.Errorf("namespace %s has no workload %s", key.Namespace, name))
	}
	return found, nil
}

// deadlineOf returns the time at which the hub will delete a workload, or nil.
func deadlineOf(w workload.Workload) *metav1.Time {
	b, _ := binding.Of(w.Object())
	return workload.Deadline(w, b)
}
