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

// changePrinter prints an object whenever its summary differs from the summary that was last printed for it.
type changePrinter struct {
	out io.Writer
	// printer prints whole objects, for -o. If it is nil, each change is printed as one line of text.
	printer printers.ResourcePrinter

	mu      sync.Mutex
	printed map[types.UID]string
}

// watchStatus prints every change after the status s, until the command is interrupted. It warns when the hub stops or cannot be
// reached, and when it is back.
func watchStatus(cmd *cobra.Command, hub clusterFlags, s *fleetStatus, printer printers.ResourcePrinter) error {
	c, err := hub.watchClient()
	if err != nil {
		return err
	}
	p := &changePrinter{out: cmd.OutOrStdout(), printer: printer, printed: map[types.UID]string{}}
	for _, obj := range s.objects() {
		p.printed[obj.GetUID()] = p.summarize(obj)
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
		tables = append(tables, watchcache.Start(cmd.Context(), source, preparedForOutput, p.printChange))
	}
	leader := &seedstatus.LeaderWatch{}
	wasLost, wasStopped := false, s.liveness == seedstatus.NotLeading
	wait.UntilWithContext(cmd.Context(), func(ctx context.Context) {
		timeoutCtx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		liveness, err := leader.Check(timeoutCtx, c, readFleetOrNil(timeoutCtx, c), time.Now())
		for _, table := range tables {
			if _, stale := table.Rows(); !errors.Is(stale, watchcache.ErrLoading) {
				err = cmp.Or(stale, err)
			}
		}
		lost, stopped := err != nil, liveness == seedstatus.NotLeading
		switch {
		case ctx.Err() != nil:
		case lost && !wasLost && apierrors.IsForbidden(err):
			warn(cmd, "You no longer have permission to watch these objects, so their present state is unknown: %v", err)
		case lost && !wasLost:
			warn(cmd, "The connection to the hub is lost, and will be retried: %v", err)
		case stopped && !wasStopped:
			warnIfStatusStale(cmd, liveness)
		case !lost && !stopped && (wasLost || wasStopped):
			warn(cmd, "The hub is back.")
		}
		wasLost, wasStopped = lost, stopped
	}, 2*time.Second)
	return nil
}

// summarize returns a text that changes whenever the object should be printed again. Without -o, this is also the text that is
// printed.
func (p *changePrinter) summarize(obj client.Object) string {
	if p.printer != nil {
		return obj.GetResourceVersion()
	}
	if seed, ok := obj.(*seedbed.Seed); ok {
		return text.Join(string(cmp.Or(seed.Status.Phase, "New")), seed.Status.Message)
	}
	kind := workload.KindOf(preparedForOutput(obj).GetObjectKind().GroupVersionKind().GroupKind())
	if kind == nil {
		return ""
	}
	// The hub is assumed to be running here. watchStatus reports a stopped hub once, and not once for each workload.
	status := workload.DisplayStatus(kind.Wrap(obj), true)
	summary := status.Phase
	if seed := obj.GetLabels()[seedbed.SeedLabel]; seed != "" {
		summary += " on " + seed
	}
	if ready := readiness(status); ready != "" {
		summary += ", Ready=" + ready
	}
	return text.Join(summary, status.Message)
}

func (p *changePrinter) printChange(obj client.Object, deleted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	summary := p.summarize(obj)
	switch {
	case deleted:
		summary = "Deleted"
		delete(p.printed, obj.GetUID())
	case summary == p.printed[obj.GetUID()]:
		return
	default:
		p.printed[obj.GetUID()] = summary
	}
	if p.printer != nil {
		if deleted {
			obj = obj.DeepCopyObject().(client.Object)
			obj.SetDeletionTimestamp(cmp.Or(obj.GetDeletionTimestamp(), new(metav1.Now())))
			obj.SetFinalizers(nil)
		}
		_ = p.printer.PrintObj(obj, p.out) // A closed pipe kills the program with SIGPIPE.
		return
	}
	progress.To(p.out)("%s  %s %s  %s", time.Now().Format(time.TimeOnly), obj.GetObjectKind().GroupVersionKind().Kind, path.Join(obj.GetNamespace(), obj.GetName()), summary)
}
