package cli

import (
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/utils/ptr"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the fleet's Seeds and workloads",
		Long: `Show the fleet's Seeds, and the workloads of all namespaces or of the one that --namespace names.
With -o it prints a List of the Fleet, the Seeds and the workloads, and with -w then each that changes.`,
		Args: cobra.NoArgs,
	}
	hub := addClusterFlags(cmd, namespaced)
	format := cmd.Flags().StringP("output", "o", "", "json or yaml")
	watch := cmd.Flags().BoolP("watch", "w", false, "go on, and print each change")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		printer, known := map[string]printers.ResourcePrinter{"": nil, "json": &printers.JSONPrinter{}, "yaml": &printers.YAMLPrinter{}}[*format]
		if !known {
			return fmt.Errorf("--output must be json or yaml, not %q", *format)
		}
		s, err := takeSurvey(cmd.Context(), hub)
		if err != nil {
			return err
		}
		warnOfLiveness(cmd, s.liveness)
		if s.seeds == nil {
			warn(cmd, "Seeds are left out: you may not list them.")
		}
		if printer != nil {
			err = printList(printer, cmd.OutOrStdout(), s.objects())
		} else {
			err = s.print(cmd.OutOrStdout(), time.Now())
		}
		if err != nil || !*watch {
			return err
		}
		return watchStatus(cmd, hub, s, printer)
	}
	return cmd
}

func (s *survey) print(out io.Writer, now time.Time) error {
	rows, counted := [][]string{{"NAMESPACE", "NAME", "KIND", "PHASE", "READY", "SEED", "AGE", "MESSAGE"}}, map[string]int64{}
	for _, t := range s.workloads {
		obj, status := t.Object(), workload.View(t.Workload, s.liveness != seedstatus.NotLeading)
		seed := obj.GetLabels()[seedbed.SeedLabel]
		counted[seed]++
		rows = append(rows, []string{
			obj.GetNamespace(), obj.GetName(), t.kind.Name(), status.Phase, readiness(status),
			seed, age(obj.GetCreationTimestamp(), now), status.Message,
		})
	}
	if s.seeds != nil {
		if err := s.printSeeds(out, counted, now); err != nil {
			return err
		}
	}
	return printTable(out, rows, "No workloads.")
}

func (s *survey) printSeeds(out io.Writer, counted map[string]int64, now time.Time) error {
	rows := [][]string{{"SEED", "PHASE", "WORKLOADS", "LOCATION", "SEEDLET", "KUBERNETES", "AGE", "MESSAGE"}}
	for _, seed := range s.seeds.Items {
		status := seed.Status
		if s.liveness == seedstatus.NotLeading {
			status = seedstatus.UnknownSeed(&seed).Status
		}
		if s.namespace == metav1.NamespaceAll { // fresher than the Seed's own total
			status.Workloads = counted[seed.Name]
		}
		if status.Orphans > 0 && status.Message == "" {
			status.Message = fmt.Sprintf(`%d orphan(s): see "seedbed orphans"`, status.Orphans)
		}
		rows = append(rows, []string{
			seed.Name, string(status.Phase), strconv.FormatInt(status.Workloads, 10), seed.Spec.Location,
			status.Versions.Seedlet, status.Versions.Cluster, age(seed.CreationTimestamp, now), status.Message,
		})
	}
	if err := printTable(out, rows, "No Seeds."); err != nil {
		return err
	}
	if held := seedstatus.FailoverHeld(s.fleet); held != "" {
		progress.To(out)("Failover is held: %s.", held)
	}
	_, err := fmt.Fprintln(out)
	return err
}

func readiness(status workload.Status) string {
	return string(ptr.Deref(status.Condition(seedbed.WorkloadReady), metav1.Condition{}).Status)
}

func age(since metav1.Time, now time.Time) string {
	return duration.HumanDuration(now.Sub(since.Time))
}
