package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the fleet's Seeds and workloads",
		Long: `Show the fleet's Seeds, and the workloads of all namespaces or of the namespace that --namespace names. With -o, print
the Fleet, the Seeds and the workloads as one List. With -w, then print each object when it changes.`,
		Args: cobra.NoArgs,
	}
	hub := addClusterFlags(cmd, namespaced)
	format := cmd.Flags().StringP("output", "o", "", "output format: json or yaml (default: tables)")
	watch := cmd.Flags().BoolP("watch", "w", false, "keep running, and print each change")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		printer, known := map[string]printers.ResourcePrinter{"": nil, "json": &printers.JSONPrinter{}, "yaml": &printers.YAMLPrinter{}}[*format]
		if !known {
			return fmt.Errorf("--output must be json or yaml, not %q", *format)
		}
		s, err := readFleetStatus(cmd.Context(), hub)
		if err != nil {
			return err
		}
		warnIfStatusStale(cmd, s.liveness)
		if s.seeds == nil {
			warn(cmd, "Seeds are left out, because you may not list them.")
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

func (s *fleetStatus) print(out io.Writer, now time.Time) error {
	rows := [][]string{{"NAMESPACE", "NAME", "KIND", "PHASE", "READY", "SEED", "AGE", "MESSAGE"}}
	workloadsBySeed := map[string]int64{}
	for _, t := range s.workloads {
		obj, status := t.Object(), workload.DisplayStatus(t.Workload, s.liveness != seedstatus.NotLeading)
		seed := obj.GetLabels()[seedbed.SeedLabel]
		workloadsBySeed[seed]++
		rows = append(rows, []string{
			obj.GetNamespace(), obj.GetName(), t.kind.Name(), status.Phase, readiness(status),
			seed, age(obj.GetCreationTimestamp(), now), status.Message,
		})
	}
	if s.seeds != nil {
		if err := s.printSeeds(out, workloadsBySeed, now); err != nil {
			return err
		}
	}
	return printTable(out, rows, "No workloads.")
}

func (s *fleetStatus) printSeeds(out io.Writer, workloadsBySeed map[string]int64, now time.Time) error {
	rows := [][]string{{"SEED", "PHASE", "WORKLOADS", "LOCATION", "SEEDLET", "KUBERNETES", "AGE", "MESSAGE"}}
	for _, seed := range s.seeds.Items {
		status := seed.Status
		if s.liveness == seedstatus.NotLeading {
			status = seedstatus.UnknownSeed(&seed).Status
		}
		if s.namespace == metav1.NamespaceAll { // This count is more recent than the total in the Seed's status.
			status.Workloads = workloadsBySeed[seed.Name]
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

// fleetStatus holds those of the hub's Fleet, Seeds and workloads that the user may read.
type fleetStatus struct {
	namespace string
	// fleet and seeds are nil if the user may not read them, which is the case for a tenant.
	fleet     *seedbed.Fleet
	seeds     *seedbed.SeedList
	workloads []target
	liveness  seedstatus.Liveness
}

func readFleetStatus(ctx context.Context, hub clusterFlags) (*fleetStatus, error) {
	c, err := hub.hubClient()
	if err != nil {
		return nil, err
	}
	s := &fleetStatus{namespace: hub.visibleNamespace(ctx, c), fleet: readFleetOrNil(ctx, c), seeds: &seedbed.SeedList{}}
	for _, kind := range workload.Kinds() {
		err := workload.ForEach(ctx, c, kind, func(w workload.Workload) { s.workloads = append(s.workloads, target{w, kind, c}) }, client.InNamespace(s.namespace))
		if err != nil {
			return nil, err
		}
	}
	if s.liveness, err = seedstatus.CheckLeader(ctx, c, s.fleet); err != nil {
		return nil, err
	}
	if err = c.List(ctx, s.seeds); apierrors.IsForbidden(err) {
		s.seeds, err = nil, nil
	}
	return s, err
}

// readFleetOrNil returns the Fleet, or nil if it cannot be read. A tenant may not read the Fleet.
func readFleetOrNil(ctx context.Context, hub client.Reader) *seedbed.Fleet {
	fleet := &seedbed.Fleet{}
	if hub.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet) != nil {
		return nil
	}
	return fleet
}

// warnIfStatusStale prints a warning unless a hub is known to be running, and so to be keeping the status current.
func warnIfStatusStale(cmd *cobra.Command, liveness seedstatus.Liveness) {
	switch liveness {
	case seedstatus.NotLeading:
		warn(cmd, `No hub is running, so the present state of Seeds and workloads is unknown. Run "seedbed doctor" for details.`)
	case seedstatus.LivenessUnknown:
		warn(cmd, "You may not read the hub's Lease, so this command cannot tell whether the hub is running. The status may be out of date.")
	}
}

func (s *fleetStatus) objects() (objects []client.Object) {
	if s.fleet != nil {
		objects = append(objects, s.fleet)
	}
	for i := range ptr.Deref(s.seeds, seedbed.SeedList{}).Items {
		objects = append(objects, &s.seeds.Items[i])
	}
	for _, t := range s.workloads {
		objects = append(objects, t.Object())
	}
	return objects
}

// preparedForOutput sets an object's apiVersion and kind, and removes managedFields as kubectl does. It modifies and returns obj.
func preparedForOutput(obj client.Object) client.Object {
	kind, _ := apiutil.GVKForObject(obj, scheme.Scheme) // This cannot fail, because the same scheme decoded the object.
	obj.GetObjectKind().SetGroupVersionKind(kind)
	obj.SetManagedFields(nil)
	return obj
}

func printList(printer printers.ResourcePrinter, out io.Writer, objects []client.Object) error {
	list := &metav1.List{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: []runtime.RawExtension{}}
	for _, obj := range objects {
		list.Items = append(list.Items, runtime.RawExtension{Object: preparedForOutput(obj)})
	}
	return printer.PrintObj(list, out)
}
