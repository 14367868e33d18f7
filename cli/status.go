package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/client-go/tools/pager"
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
	hub := addClusterFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := hub.client()
		if err != nil {
			return err
		}
		ctx, out, now := cmd.Context(), cmd.OutOrStdout(), time.Now()
		switch err := printSeeds(ctx, out, c, now); {
		case meta.IsNoMatchError(err):
			return fmt.Errorf("this cluster is not a Seedbed hub: %w", err)
		case apierrors.IsForbidden(err):
			cmd.PrintErrln("Seeds are left out: you may not list them.")
		case err != nil:
			return err
		}
		for _, kind := range workload.Kinds() {
			err := printWorkloads(ctx, out, c, kind, *hub.Namespace, now)
			if apierrors.IsForbidden(err) && *hub.Namespace == "" { // a tenant sees its own namespace
				namespace, _, _ := hub.ToRawKubeConfigLoader().Namespace()
				err = printWorkloads(ctx, out, c, kind, namespace, now)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}

func printSeeds(ctx context.Context, out io.Writer, c client.Client, now time.Time) error {
	seeds, fleet := &seedbed.SeedList{}, &seedbed.Fleet{}
	if err := c.List(ctx, seeds); err != nil {
		return err
	}
	rows := [][]string{{"SEED", "PHASE", "WORKLOADS", "LOCATION", "SEEDLET", "KUBERNETES", "AGE", "MESSAGE"}}
	for _, seed := range seeds.Items {
		status := seed.Status
		rows = append(rows, []string{
			seed.Name, string(status.Phase), strconv.FormatInt(status.Workloads, 10), seed.Spec.Location,
			status.Versions.Seedlet, status.Versions.Cluster, age(seed.CreationTimestamp, now), status.Message,
		})
	}
	if err := printTable(out, rows, "No Seeds."); err != nil {
		return err
	}
	err := c.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet)
	if beat := fleet.Status.LastHeartbeatTime; err == nil && !beat.IsZero() && now.Sub(beat.Time) > 3*health.HeartbeatInterval {
		_, _ = fmt.Fprintf(out, "The hub's last heartbeat was %s ago: it is not running, and all this may be out of date.\n", age(beat, now))
	}
	_, err = fmt.Fprintln(out)
	return err
}

func printWorkloads(ctx context.Context, out io.Writer, c client.Client, kind workload.Kind, namespace string, now time.Time) error {
	rows := [][]string{{"NAMESPACE", strings.ToUpper(kind.Name()), "PHASE", "READY", "SEED", "AGE", "MESSAGE"}}
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		list := kind.NewList()
		return list, c.List(ctx, list, client.InNamespace(namespace), client.Limit(page.Limit), client.Continue(page.Continue))
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		obj := item.(client.Object)
		status, ready := kind.Wrap(obj).Status(), ""
		if condition := status.Condition(seedbed.WorkloadReady); condition != nil {
			ready = string(condition.Status)
		}
		rows = append(rows, []string{
			obj.GetNamespace(), obj.GetName(), cmp.Or(status.Phase, workload.PhasePending), ready,
			obj.GetLabels()[seedbed.SeedLabel], age(obj.GetCreationTimestamp(), now), status.Message,
		})
		return nil
	})
	if err != nil {
		return err
	}
	return printTable(out, rows, fmt.Sprintf("No workloads of kind %s.", kind.Name()))
}

func age(since metav1.Time, now time.Time) string {
	return duration.HumanDuration(now.Sub(since.Time))
}
