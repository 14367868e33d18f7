package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/health"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the fleet's Seeds and workloads",
		Long:  "Show the fleet's Seeds, and the workloads of all namespaces or of the one that --namespace names.",
		Args:  cobra.NoArgs,
	}
	hub := addClusterFlags(cmd, namespaced)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := hub.client()
		if err != nil {
			return err
		}
		ctx, out, now := cmd.Context(), cmd.OutOrStdout(), time.Now()
		listing, err := listWorkloads(ctx, c, *hub.Namespace, now)
		if apierrors.IsForbidden(err) && *hub.Namespace == "" { // a tenant sees its own namespace
			namespace, _, _ := hub.ToRawKubeConfigLoader().Namespace()
			listing, err = listWorkloads(ctx, c, namespace, now)
		}
		if err == nil {
			if err = printSeeds(ctx, out, c, listing.bySeed, now); apierrors.IsForbidden(err) {
				cmd.PrintErrln("Seeds are left out: you may not list them.")
				err = nil
			}
		}
		if meta.IsNoMatchError(err) {
			return fmt.Errorf("this cluster is not a Seedbed hub: %w", err)
		}
		if err != nil {
			return err
		}
		return printTable(out, listing.rows, "No workloads.")
	}
	return cmd
}

func printSeeds(ctx context.Context, out io.Writer, c client.Client, counted map[string]int64, now time.Time) error {
	seeds, fleet := &seedbed.SeedList{}, &seedbed.Fleet{}
	if err := c.List(ctx, seeds); err != nil {
		return err
	}
	rows := [][]string{{"SEED", "PHASE", "WORKLOADS", "LOCATION", "SEEDLET", "KUBERNETES", "AGE", "MESSAGE"}}
	for _, seed := range seeds.Items {
		status := seed.Status
		if counted != nil { // fresher than the Seed's own total
			status.Workloads = counted[seed.Name]
		}
		rows = append(rows, []string{
			seed.Name, string(status.Phase), strconv.FormatInt(status.Workloads, 10), seed.Spec.Location,
			status.Versions.Seedlet, status.Versions.Cluster, age(seed.CreationTimestamp, now), status.Message,
		})
	}
	if err := printTable(out, rows, "No Seeds."); err != nil {
		return err
	}
	err := c.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet)
	if err == nil && health.HubSilent(fleet, now) {
		_, _ = fmt.Fprintf(out, "The hub's last heartbeat was %s ago: it is not running, and all this may be out of date.\n", age(fleet.Status.LastHeartbeatTime, now))
	}
	_, err = fmt.Fprintln(out)
	return err
}

type workloadListing struct {
	rows [][]string
	// bySeed is nil unless the rows cover every namespace.
	bySeed map[string]int64
}

func listWorkloads(ctx context.Context, c client.Client, namespace string, now time.Time) (workloadListing, error) {
	listing := workloadListing{rows: [][]string{{"NAMESPACE", "NAME", "KIND", "PHASE", "READY", "SEED", "AGE", "MESSAGE"}}}
	bySeed := map[string]int64{}
	for _, kind := range workload.Kinds() {
		err := workload.Each(ctx, c, kind, func(w workload.Workload) {
			obj, status, ready := w.Object(), w.Status(), ""
			if condition := status.Condition(seedbed.WorkloadReady); condition != nil {
				ready = string(condition.Status)
			}
			seed := obj.GetLabels()[seedbed.SeedLabel]
			bySeed[seed]++
			listing.rows = append(listing.rows, []string{
				obj.GetNamespace(), obj.GetName(), kind.Name(), cmp.Or(status.Phase, workload.PhasePending), ready,
				seed, age(obj.GetCreationTimestamp(), now), status.Message,
			})
		}, client.InNamespace(namespace))
		if err != nil {
			return listing, err
		}
	}
	if namespace == "" {
		listing.bySeed = bySeed
	}
	return listing, nil
}

func age(since metav1.Time, now time.Time) string {
	return duration.HumanDuration(now.Sub(since.Time))
}
