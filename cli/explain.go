package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/spf13/cobra"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/dryrun"
	"github.com/seedbed-dev/seedbed/cli/manifest"
	"github.com/seedbed-dev/seedbed/hub/scheduler"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

func newExplain() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain ([KIND/]NAME | -f FILE)",
		Short: "Say where a workload can go, and why",
		Long: `Give the verdict and score of each Seed and datacenter that you may see, from the hub's own scheduler.
With -f nothing is applied, and the files' namespaces, policies and templates count as if they had been.`,
		Args: cobra.MaximumNArgs(1),
	}
	source := addOptionalFileFlags(cmd)
	cmd.ValidArgsFunction = source.cluster.completeWorkloads(workload.Kinds()...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if source.given() == (len(args) == 1) {
			return errors.New("name one workload, or give files with -f")
		}
		if source.given() {
			return explainFiles(cmd.Context(), cmd.OutOrStdout(), source)
		}
		return explainNamed(cmd.Context(), cmd.OutOrStdout(), source.cluster, args[0])
	}
	return cmd
}

func explainNamed(ctx context.Context, out io.Writer, hub cluster, name string) error {
	t, err := hub.workload(ctx, name)
	if err != nil {
		return err
	}
	fleet, err := dryrun.New(ctx, t.hub, nil)
	if err != nil {
		return err
	}
	return explain(ctx, out, fleet, t.kind, t.Workload)
}

func explainFiles(ctx context.Context, out io.Writer, source *files) error {
	c, all, err := source.read()
	if err != nil {
		return err
	}
	fleet, err := dryrun.New(ctx, c, all)
	if err != nil {
		return err
	}
	var errs []error
	for _, draft := range all {
		kind := workload.KindOf(draft.GroupVersionKind().GroupKind())
		if kind == nil {
			continue
		}
		if len(errs) > 0 {
			_, _ = fmt.Fprintln(out)
		}
		w := kind.New()
		if err = manifest.Decode(draft, w.Object()); err == nil {
			err = explain(ctx, out, fleet, kind, w)
		}
		errs = append(errs, err)
	}
	if len(errs) == 0 {
		return errors.New("the files hold no workload")
	}
	return errors.Join(errs...)
}

func explain(ctx context.Context, out io.Writer, fleet *dryrun.Scheduler, kind workload.Kind, w workload.Workload) error {
	outcome, err := fleet.Explain(ctx, kind, w)
	if err != nil {
		return fmt.Errorf("%s: %w", workload.NameOf(kind, w), err)
	}
	say, request, status := progress.To(out), outcome.Request, w.Status()
	when := ""
	if request.Resting {
		when = " once it resumes"
	} else if len(request.PerNode) > 0 && request.Nodes == 0 {
		when = ", and " + resources.String(request.PerNode) + " for each node after the first"
	}
	say("%s needs %s%s, at priority %d.", workload.NameOf(kind, w), resources.String(request.Total()), when, request.Priority)
	for _, conditionType := range []string{seedbed.WorkloadPlaced, seedbed.WorkloadAdmitted, seedbed.WorkloadMovable} {
		if condition := status.Condition(conditionType); condition != nil {
			say("The hub says: %s.", condition.Message)
		}
	}
	if err := printVerdicts(out, outcome.Verdicts); err != nil {
		return err
	}
	subject := "It"
	if _, bound := binding.Of(w.Object()); bound && request.Stay == nil {
		subject = "If it were new, it"
	}
	switch decision := outcome.Decision; {
	case fleet.Partial && decision.Reason != seedbed.ReasonOverQuota:
		say("Seeds that you may not read are left out: an admin can give you the verb get on some.")
	case decision.Fits() && status.Obstacle() != nil:
		say("Seed %s, datacenter %s, has room by its status, which does not show the queue.", decision.Seed, decision.Datacenter)
	case decision.Fits():
		fleet.Count(decision)
		say("%s would go to Seed %s, datacenter %s.", subject, decision.Seed, decision.Datacenter)
	default:
		say("%s would wait: %s.", subject, decision.Message)
	}
	return nil
}

func printVerdicts(out io.Writer, verdicts []scheduler.Evaluation) error {
	if len(verdicts) == 0 {
		return nil
	}
	rows := [][]string{{"SEED", "DATACENTER", "AVOIDED", "PREFERENCE", "FULLNESS", "WORKLOADS", "VERDICT"}}
	for _, v := range verdicts {
		score := make([]string, 4)
		if s := v.Score; s != nil {
			score = []string{fmt.Sprint(s.Avoided), fmt.Sprint(s.Preference), fmt.Sprintf("%.1f%%", 100*s.Fullness), fmt.Sprint(s.SeedWorkloads)}
		}
		rows = append(rows, slices.Concat([]string{v.Seed, v.Datacenter}, score, []string{v.Finding}))
	}
	return printTable(out, rows, "")
}
