package membership

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// Leave removes a Seed from its fleet.
type Leave struct {
	Name string
	// Mode says what happens to the Seed's workloads. If it is empty, the Seed stays until they have been deleted.
	Mode seedbed.LeaveMode
	Hub  client.Client
	// Spoke is optional. If it is set, the seedlet is uninstalled from that cluster too.
	Spoke  client.Client
	Printf progress.Printf
}

// Run deletes the Seed, and returns when it is gone. After an interruption it can be run again, also with a different Mode.
func (l *Leave) Run(ctx context.Context) error {
	seed := &seedbed.Seed{}
	err := l.Hub.Get(ctx, client.ObjectKey{Name: l.Name}, seed)
	if apierrors.IsNotFound(err) && l.Spoke != nil {
		return l.uninstallUnverifiedSpoke(ctx)
	}
	if err != nil {
		return err
	}
	if err := l.checkSpoke(ctx, seed); err != nil {
		return err
	}
	if err := l.deleteSeed(ctx, seed.DeepCopy()); err != nil {
		return err
	}
	if err := progress.Await(ctx, l.Printf, l.checkProgress); err != nil {
		return err
	}
	l.Printf("Seed %s has left the fleet.", l.Name)
	return l.cleanUpSpoke(ctx, seed)
}

// checkSpoke checks that Spoke is the Seed's cluster. With LeaveForce, it drops a Spoke that cannot be reached.
func (l *Leave) checkSpoke(ctx context.Context, seed *seedbed.Seed) error {
	if l.Spoke == nil {
		return nil
	}
	id, err := clusterID(ctx, l.Spoke)
	switch {
	case err != nil && l.Mode == seedbed.LeaveForce:
		l.Printf("Continuing without the spoke: cannot %v", err)
		l.Spoke = nil
		return nil
	case err == nil && seed.Status.ClusterID != "" && id != seed.Status.ClusterID:
		return fmt.Errorf("the spoke's kubeconfig points to a cluster that is not Seed %s: check --spoke-context and --spoke-kubeconfig", l.Name)
	}
	return err
}

// deleteSeed records Mode in the Seed's annotation, and then deletes the Seed.
func (l *Leave) deleteSeed(ctx context.Context, seed *seedbed.Seed) error {
	before := client.MergeFrom(seed.DeepCopy())
	delete(seed.Annotations, seedbed.LeaveAnnotation)
	if l.Mode != "" {
		metav1.SetMetaDataAnnotation(&seed.ObjectMeta, seedbed.LeaveAnnotation, string(l.Mode))
	}
	if err := l.Hub.Patch(ctx, seed, before); err != nil {
		return client.IgnoreNotFound(err)
	}
	return client.IgnoreNotFound(l.Hub.Delete(ctx, seed))
}

// checkProgress returns what the Seed's deletion is waiting for, or an empty string when the Seed is gone.
func (l *Leave) checkProgress(ctx context.Context) (string, error) {
	seed := &seedbed.Seed{}
	if err := l.Hub.Get(ctx, client.ObjectKey{Name: l.Name}, seed); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	fleet, err := readFleet(ctx, l.Hub)
	if err != nil {
		return "", err
	}
	if seedstatus.HubHeartbeatStale(fleet, time.Now()) {
		return "the hub, which is not running", nil
	}
	bound, err := l.describeWorkloads(ctx, false)
	switch {
	case len(bound) == 0 || l.Mode == seedbed.LeaveForce:
		return "the hub to remove the Seed", err
	case seed.Status.Conditions[seedbed.SeedKubeconfigValid].Status == metav1.ConditionFalse:
		return fmt.Sprintf(`a credential with which the hub can remove %s ("seedbed join %s" gives it one, and --force gives up on a dead spoke)`, progress.Some(bound), l.Name), err
	case l.Mode == seedbed.LeaveKeepWorkloads:
		return fmt.Sprintf("the hub to stop managing %s (a workload that is being deleted needs a reachable spoke, or --force)", progress.Some(bound)), err
	}
	return fmt.Sprintf("the deletion of %s (--keep-workloads leaves them running, and --force gives up on a dead spoke)", progress.Some(bound)), err
}

// describeWorkloads returns the name of each workload of the Seed, with the data that it has there. If left is true, it lists the
// workloads that the hub has left behind on the spoke, and otherwise those that are still bound.
func (l *Leave) describeWorkloads(ctx context.Context, left bool) (names []string, err error) {
	for _, kind := range workload.Kinds() {
		err := workload.ForEach(ctx, l.Hub, kind, func(w workload.Workload) {
			if b, bound := binding.Of(w.Object()); bound && b.Left == left {
				name := workload.NameOf(kind, w)
				if data := workload.DataOf(w, b, time.Now()); data != "" {
					name += " with its " + data
				}
				names = append(names, name)
			}
		}, client.MatchingLabels{seedbed.SeedLabel: l.Name})
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

// cleanUpSpoke uninstalls the seedlet if that is possible, and otherwise tells the admin what remains on the spoke.
func (l *Leave) cleanUpSpoke(ctx context.Context, seed *seedbed.Seed) error {
	left, err := l.describeWorkloads(ctx, true)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		l.Printf("These workloads may still run on the spoke: %s. They will not be placed again, and deleting them on the hub will not stop them. "+
			"If the cluster joins again as %s, the hub manages them again.", progress.Some(left), l.Name)
	}
	switch {
	case l.Spoke != nil && len(left) == 0 && seed.Status.ClusterID == "":
		return l.uninstallUnverifiedSpoke(ctx)
	case l.Spoke != nil && len(left) == 0:
		return install.Uninstall(ctx, l.Spoke, install.UninstallOptions{Force: true}, l.Printf)
	case seed.Status.ClusterID == "":
	case !seedstatus.Connected(seed):
		l.Printf(`The spoke was unreachable. It may still have the seedlet, the hub's ServiceAccount, its namespaces, and workloads that were ` +
			`being deleted. If it comes back, delete its Sandboxes and run "seedbed uninstall --force" there.`)
	default:
		l.Printf(`The seedlet and the hub's ServiceAccount are still on the spoke. To remove them, run "seedbed uninstall" with the spoke's kubeconfig.`)
	}
	return nil
}

// uninstallUnverifiedSpoke uninstalls the seedlet when there is no cluster id to check the spoke against, for example because an
// earlier run has deleted the Seed. It therefore removes only a seedlet that belongs to no fleet, or that still names this fleet
// and this Seed.
func (l *Leave) uninstallUnverifiedSpoke(ctx context.Context) error {
	if hub, err := install.Hub.Deployment(ctx, l.Spoke); err != nil || hub != nil {
		return cmp.Or(err, errors.New("the spoke's kubeconfig points to a hub"))
	}
	fleet, err := readFleet(ctx, l.Hub)
	if err != nil {
		return err
	}
	seedlet := &seedbed.Seedlet{}
	if err := l.Spoke.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); err != nil && !crds.IsUnserved(err) {
		return err
	}
	ours := seedlet.Spec.FleetID == fleet.Spec.ID && seedlet.Spec.Seed == l.Name
	return install.Uninstall(ctx, l.Spoke, install.UninstallOptions{Force: ours}, l.Printf)
}
