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
		Short: "Show where a workload can be placed, and why",
		Long: `Run the hub's scheduler for a workload, and show the verdict and the score of each Seed and datacenter that you may
read. With -f, nothing is applied, but the namespaces, policies and templates in the files are treated as if they had
been.

Among the datacenters that fit, the hub prefers those that are known to have matching nodes, and then those where fewer
such workloads have failed to start. After that, the first of these columns that differs decides:

  AVOIDED      the Seed's PreferNoSchedule taints that the workload does not tolerate; fewer wins
  PREFERENCE   the sum of the weights of the PlacementPolicy's preferences that match; higher wins
  FULLNESS     how full the datacenter would be with the workload; lower wins, or higher with the strategy Pack
  WORKLOADS    the other workloads on the Seed; fewer wins, or more with the strategy Pack`,
		Args: cobra.MaximumNArgs(1),
	}
	hub, files := addClusterFlags(cmd, namespaced), addManifestFlags(cmd)
	cmd.ValidArgsFunction = hub.completeWorkloads(workload.Kinds()...)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if files.given() == (len(args) == 1) {
			return errors.New("give either the name of one workload, or files with -f")
		}
		if files.given() {
			return explainFiles(cmd.Context(), cmd.OutOrStdout(), hub, files)
		}
		return explainNamed(cmd.Context(), cmd.OutOrStdout(), hub, args[0])
	}
	return cmd
}

func explainNamed(ctx context.Context, out io.Writer, hub clusterFlags, name string) error {
	t, err := hub.findWorkload(ctx, name)
	if err != nil {
		return err
	}
	dryRun, err := dryrun.New(ctx, t.hub, nil)
	if err != nil {
		return err
	}
	return explain(ctx, out, dryRun, t.kind, t.Workload)
}

func explainFiles(ctx context.Context, out io.Writer, hub clusterFlags, files *manifestFlags) error {
	c, all, err := files.read(hub)
	if err != nil {
		return err
	}
	dryRun, err := dryrun.New(ctx, c, all)
	if err != nil {
		return err
	}
	var errs []error
	for _, obj := range all {
		kind := workload.KindOf(obj.GroupVersionKind().GroupKind())
		if kind == nil {
			continue
		}
		if len(errs) > 0 {
			_, _ = fmt.Fprintln(out)
		}
		w := kind.New()
		if err = manifest.Decode(obj, w.Object()); err == nil {
			err = explain(ctx, out, dryRun, kind, w)
		}
		errs = append(errs, err)
	}
	if len(errs) == 0 {
		return errors.New("the files contain no workload")
	}
	return errors.Join(errs...)
}

// explain prints a workload's demand, the hub's own conditions, the scheduler's evaluation of each datacenter, and the decision.
func explain(ctx context.Context, out io.Writer, dryRun *dryrun.Scheduler, kind workload.Kind, w workload.Workload) error {
	outcome, err := dryRun.Explain(ctx, kind, w)
	if err != nil {
		return fmt.Errorf("%s: %w", workload.NameOf(kind, w), err)
	}
	printf := progress.To(out)
	request, status := outcome.Request, w.Status()
	qualifier := ""
	if request.Paused {
		qualifier = " once it resumes"
	} else if len(request.PerNode) > 0 && request.Nodes == 0 {
		qualifier = ", and " + resources.String(request.PerNode) + " for each node after the first"
	}
	printf("%s needs %s%s, at priority %d.", workload.NameOf(kind, w), resources.String(request.Total()), qualifier, request.Priority)
	if selector := w.Object().GetAnnotations()[seedbed.SeedSelectorAnnotation]; selector != "" {
		printf("Its seed selector is %q, from the annotation %s.", selector, seedbed.SeedSelectorAnnotation)
	}
	for _, conditionType := range []string{seedbed.WorkloadPlaced, seedbed.WorkloadAdmitted, seedbed.WorkloadMovable} {
		if condition := status.Condition(conditionType); condition != nil {
			printf("The hub says: %s.", condition.Message)
		}
	}
	if err := printEvaluations(out, outcome.Evaluations); err != nil {
		return err
	}
	subject := "It"
	if _, bound := binding.Of(w.Object()); bound && request.Current == nil {
		subject = "If it were new, it"
	}
	switch decision := outcome.Decision; {
	case dryRun.Partial && decision.Reason != seedbed.ReasonOverQuota:
		printf(`Seeds that you may not read are left out. An admin can give you "get" permission on individual Seeds.`)
	case decision.Fits() && status.BlockingCondition() != nil:
		printf("Seed %s, datacenter %s, has enough capacity according to its status. The status does not show which other workloads are waiting for that capacity.", decision.Seed, decision.Datacenter)
	case decision.Fits():
		dryRun.Assume(decision)
		printf("%s would be placed on Seed %s, datacenter %s.", subject, decision.Seed, decision.Datacenter)
	default:
		printf("%s would wait: %s.", subject, decision.Message)
	}
	return nil
}

func printEvaluations(out io.Writer, evaluations []scheduler.Evaluation) error {
	if len(evaluations) == 0 {
		return nil
	}
	rows := [][]string{{"SEED", "DATACENTER", "AVOIDED", "PREFERENCE", "FULLNESS", "WORKLOADS", "VERDICT"}}
	for _, v := range evaluations {
		score := make([]string, 4)
		if s := v.Score; s != nil {
			score = []string{fmt.Sprint(s.Avoided), fmt.Sprint(s.Preference), fmt.Sprintf("%.1f%%", 100*s.Fullness), fmt.Sprint(s.SeedWorkloads)}
		}
		rows = append(rows, slices.Concat([]string{v.Seed, v.Datacenter}, score, []string{v.Verdict}))
	}
	return printTable(out, rows, "")
}
