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

// Leave takes a Seed out of its fleet.
type Leave struct {
	Name string
	// Mode is empty to wait for the Seed's workloads to be deleted.
	Mode seedbed.LeaveMode
	Hub  client.Client
	// Spoke, if set, has its seedlet removed as well.
	Spoke client.Client
	Say   progress.Printf
}

// Run returns once the Seed is gone. Interrupted, it can be run again, with another mode too.
func (l *Leave) Run(ctx context.Context) error {
	seed := &seedbed.Seed{}
	err := l.Hub.Get(ctx, client.ObjectKey{Name: l.Name}, seed)
	if apierrors.IsNotFound(err) && l.Spoke != nil {
		return l.finishEarlierLeave(ctx)
	}
	if err != nil {
		return err
	}
	if err := l.checkSpoke(ctx, seed); err != nil {
		return err
	}
	if err := l.begin(ctx, seed.DeepCopy()); err != nil {
		return err
	}
	if err := progress.Await(ctx, l.Say, l.awaited); err != nil {
		return err
	}
	l.Say("Seed %s has left the fleet.", l.Name)
	return l.finish(ctx, seed)
}

func (l *Leave) checkSpoke(ctx context.Context, seed *seedbed.Seed) error {
	if l.Spoke == nil {
		return nil
	}
	id, err := clusterID(ctx, l.Spoke)
	switch {
	case err != nil && l.Mode == seedbed.LeaveForce:
		l.Say("Going on without the spoke: cannot %v", err)
		l.Spoke = nil
		return nil
	case err == nil && seed.Status.ClusterID != "" && id != seed.Status.ClusterID:
		return fmt.Errorf("the spoke's kubeconfig leads to a cluster that is not Seed %s", l.Name)
	}
	return err
}

func (l *Leave) begin(ctx context.Context, seed *seedbed.Seed) error {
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

func (l *Leave) awaited(ctx context.Context) (string, error) {
	if err := l.Hub.Get(ctx, client.ObjectKey{Name: l.Name}, &seedbed.Seed{}); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	fleet, err := readFleet(ctx, l.Hub)
	if err != nil {
		return "", err
	}
	if seedstatus.HubSilent(fleet, time.Now()) {
		return "the hub, which is not running", nil
	}
	bound, err := l.workloads(ctx, false)
	switch {
	case len(bound) == 0 || l.Mode == seedbed.LeaveForce:
		return "the hub to let the Seed go", err
	case l.Mode == seedbed.LeaveKeepWorkloads:
		return fmt.Sprintf("the hub to let go of %s (one that is being deleted needs its spoke, or --force)", progress.Some(bound)), err
	}
	return fmt.Sprintf("the deletion of %s (--keep-workloads leaves them running, and --force gives up on a dead spoke)", progress.Some(bound)), err
}

// workloads names those that are bound to the Seed, or those that were left on it, each with the data that it holds there.
func (l *Leave) workloads(ctx context.Context, left bool) (names []string, err error) {
	for _, kind := range workload.Kinds() {
		err := workload.Each(ctx, l.Hub, kind, func(w workload.Workload) {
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

// finish removes the seedlet if it can, and says what stays.
func (l *Leave) finish(ctx context.Context, seed *seedbed.Seed) error {
	left, err := l.workloads(ctx, true)
	if err != nil {
		return err
	}
	if len(left) > 0 {
		l.Say("These may still run on the spoke: %s. They will not be placed again, and deleting them on the hub will not stop them. "+
			"If the cluster joins again as %s, the hub takes them back.", progress.Some(left), l.Name)
	}
	switch {
	case l.Spoke != nil && len(left) == 0 && seed.Status.ClusterID == "":
		return l.finishEarlierLeave(ctx)
	case l.Spoke != nil && len(left) == 0:
		return install.Uninstall(ctx, l.Spoke, install.UninstallOptions{Force: true}, l.Say)
	case seed.Status.ClusterID == "":
	case !seedstatus.Connected(seed):
		l.Say(`The spoke was out of reach. It may still hold the seedlet, the hub's ServiceAccount, its namespaces, and workloads that were ` +
			`being deleted. If it comes back, delete its Sandboxes and run "seedbed uninstall --force" there.`)
	default:
		l.Say(`The seedlet and the hub's ServiceAccount are still on the spoke: "seedbed uninstall" with the spoke's kubeconfig removes them.`)
	}
	return nil
}

// finishEarlierLeave has no Seed to check the spoke against, so it takes only a
// seedlet that is in no fleet, or that still names this fleet and this Seed.
func (l *Leave) finishEarlierLeave(ctx context.Context) error {
	if hub, err := install.Hub.Deployment(ctx, l.Spoke); err != nil || hub != nil {
		return cmp.Or(err, errors.New("the spoke's kubeconfig leads to a hub"))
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
	return install.Uninstall(ctx, l.Spoke, install.UninstallOptions{Force: ours}, l.Say)
}
