package cli

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path"
	"sync"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/watchcache"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/text"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// watcher prints each object that differs from what was last printed of it.
type watcher struct {
	out io.Writer
	// printer is nil for a line of text.
	printer printers.ResourcePrinter

	mu      sync.Mutex
	printed map[types.UID]string
}

func watchStatus(cmd *cobra.Command, hub cluster, s *survey, printer printers.ResourcePrinter) error {
	c, err := hub.watchingClient()
	if err != nil {
		return err
	}
	w := &watcher{out: cmd.OutOrStdout(), printer: printer, printed: map[types.UID]string{}}
	for _, obj := range s.objects() {
		w.printed[obj.GetUID()] = w.gist(obj)
	}
	var sources []watchcache.Source
	if s.seeds != nil {
		sources = append(sources, watchcache.Source{Client: c, List: &seedbed.SeedList{}})
	}
	if s.fleet != nil && printer != nil {
		sources = append(sources, watchcache.Source{Client: c, List: &seedbed.FleetList{}})
	}
	for _, kind := range workload.Kinds() {
		sources = append(sources, watchcache.Source{Client: c, List: kind.NewList(), Options: []client.ListOption{client.InNamespace(s.namespace)}})
	}
	var tables []*watchcache.Table[client.Object]
	for _, source := range sources {
		tables = append(tables, watchcache.Start(cmd.Context(), source, presentable, w.print))
	}
	leader, wasLost, wasStopped := &seedstatus.LeaderWatch{}, false, s.liveness == seedstatus.NotLeading
	wait.UntilWithContext(cmd.Context(), func(ctx context.Context) {
		brief, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		liveness, err := leader.Look(brief, c, readFleet(brief, c), time.Now())
		for _, table := range tables {
			if _, stale := table.Rows(); !errors.Is(stale, watchcache.ErrLoading) {
				err = cmp.Or(stale, err)
			}
		}
		lost, stopped := err != nil, liveness == seedstatus.NotLeading
		switch {
		case ctx.Err() != nil:
		case lost && !wasLost && apierrors.IsForbidden(err):
			warn(cmd, "You may no longer watch this, so the present state is unknown: %v", err)
		case lost && !wasLost:
			warn(cmd, "The hub is lost, and will be tried again: %v", err)
		case stopped && !wasStopped:
			warnOfLiveness(cmd, liveness)
		case !lost && !stopped && (wasLost || wasStopped):
			warn(cmd, "The hub is back.")
		}
		wasLost, wasStopped = lost, stopped
	}, 2*time.Second)
	return nil
}

func (w *watcher) gist(obj client.Object) string {
	if w.printer != nil {
		return obj.GetResourceVersion()
	}
	if seed, ok := obj.(*seedbed.Seed); ok {
		return text.Join(string(cmp.Or(seed.Status.Phase, "New")), seed.Status.Message)
	}
	kind := workload.KindOf(presentable(obj).GetObjectKind().GroupVersionKind().GroupKind())
	if kind == nil {
		return ""
	}
	status := workload.View(kind.Wrap(obj), true) // a hub that stops is told of once, and not for each workload
	gist := status.Phase
	if seed := obj.GetLabels()[seedbed.SeedLabel]; seed != "" {
		gist += " on " + seed
	}
	if ready := readiness(status); ready != "" {
		gist += ", Ready=" + ready
	}
	return text.Join(gist, status.Message)
}

func (w *watcher) print(obj client.Object, gone bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	gist := w.gist(obj)
	switch {
	case gone:
		gist = "Deleted"
		delete(w.printed, obj.GetUID())
	case gist == w.printed[obj.GetUID()]:
		return
	default:
		w.printed[obj.GetUID()] = gist
	}
	if w.printer != nil {
		if gone {
			obj = obj.DeepCopyObject().(client.Object)
			obj.SetDeletionTimestamp(cmp.Or(obj.GetDeletionTimestamp(), new(metav1.Now())))
			obj.SetFinalizers(nil)
		}
		_ = w.printer.PrintObj(obj, w.out) // a closed pipe ends the program
		return
	}
	progress.To(w.out)("%s  %s %s  %s", time.Now().Format(time.TimeOnly), obj.GetObjectKind().GroupVersionKind().Kind, path.Join(obj.GetNamespace(), obj.GetName()), gist)
}
