package devfleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
)

// Dump writes each cluster's objects to files in dir, to help you debug a failed test. With the [Kind] backend, it also writes
// the logs of Seedbed's Pods. The logs of the [Local] backend are always in logs/ under [Options.Dir].
//
// Dump does not save Secrets. It does save the specs of workloads, including any credentials that are written in them.
func (f *Fleet) Dump(ctx context.Context, dir string) error {
	if err := os.MkdirAll(dir, 0o750); err != nil {
		return err
	}
	var errs []error
	for _, cluster := range f.Clusters() {
		errs = append(errs, cluster.saveObjects(ctx, dir), cluster.saveLogs(ctx, dir))
	}
	return errors.Join(errs...)
}

func (c *Cluster) saveObjects(ctx context.Context, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var all []byte
	for _, list := range []client.ObjectList{
		&seedbed.FleetList{}, &seedbed.SeedList{}, &seedbed.SeedletList{}, &agents.SandboxList{}, &erda.ErdaList{}, &seedbed.PodSpecAppList{},
		&agents.SandboxSetList{}, &agents.SandboxClaimList{},
		&appsv1.StatefulSetList{}, &batchv1.JobList{}, &appsv1.DeploymentList{}, &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}, &corev1.EventList{},
	} {
		if err := c.Client.List(ctx, list); err != nil && !crds.IsUnserved(err) {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		_ = meta.EachListItem(list, func(item runtime.Object) error {
			item.(client.Object).SetManagedFields(nil)
			return nil
		})
		data, err := yaml.Marshal(list)
		if err != nil {
			return err
		}
		all = fmt.Appendf(all, "--- # %T\n%s", list, data)
	}
	return os.WriteFile(filepath.Join(dir, c.Name+"-objects.yaml"), all, 0o600)
}

// saveLogs writes the logs of Seedbed's Pods to a file in dir. It does nothing on the Local backend, whose processes write
// directly to the fleet's log directory.
func (c *Cluster) saveLogs(ctx context.Context, dir string) error {
	if c.kindCluster == "" {
		return nil
	}
	logs, err := c.kindCluster.SeedbedLogs(ctx)
	return errors.Join(err, os.WriteFile(filepath.Join(dir, c.Name+"-seedbed.log"), []byte(logs), 0o600))
}
