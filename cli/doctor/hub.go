package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/version"
)

const reinstall = `Run "seedbed install" again, or upgrade the chart.`

// parts looks for what the chart makes whatever its values are.
func (d *Doctor) parts(ctx context.Context) ([]Finding, error) {
	objects, err := install.Hub.Render(ctx, nil)
	if err != nil {
		return nil, err
	}
	var missing []string
	for _, obj := range objects {
		if obj.GetNamespace() != "" || obj.GetKind() == "APIService" {
			continue
		}
		if err := d.Cluster.Get(ctx, client.ObjectKeyFromObject(obj), obj.DeepCopy()); apierrors.IsNotFound(err) {
			missing = append(missing, obj.GetKind()+" "+obj.GetName())
		} else if err != nil {
			return nil, err
		}
	}
	if len(missing) > 0 {
		return one(Failed, reinstall, "The hub lacks %s.", progress.Some(missing))
	}
	return one(OK, "", "Its CRDs, roles and policies are in place.")
}

func (d *Doctor) fleet(ctx context.Context) ([]Finding, error) {
	fleet := &seedbed.Fleet{}
	if err := d.Cluster.Get(ctx, client.ObjectKey{Name: seedbed.FleetName}, fleet); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	status := &fleet.Status
	liveness, err := seedstatus.CheckLeader(ctx, d.Cluster, fleet)
	if err != nil {
		return nil, err
	}
	if d.leaderless = liveness == seedstatus.NotLeading || status.LastHeartbeatTime.IsZero(); d.leaderless {
		return one(Failed, "Check the hub's Pods and their logs.", "No hub is leading, so what follows may be out of date.")
	}
	findings := []Finding{{OK, fmt.Sprintf("A hub of version %s leads fleet %s.", status.HubVersion, fleet.Spec.ID), ""}}
	if status.HubVersion != version.Current {
		findings = append(findings, Finding{Warning, "This program is of version " + version.Current + ".", "Use the hub's version, or upgrade the hub."})
	}
	if held := seedstatus.FailoverHeld(fleet); held != "" {
		findings = append(findings, Finding{Failed, "Failover is held.", held})
	}
	for _, reason := range slices.Sorted(maps.Keys(status.Waiting)) {
		findings = append(findings, Finding{Warning, fmt.Sprintf("%d workload(s) wait, with the reason %s.", status.Waiting[reason], reason), `"seedbed status" says what for.`})
	}
	return findings, nil
}

// ocm finds a hub that is told to use Open Cluster Management, and runs without it.
func (d *Doctor) ocm(ctx context.Context) ([]Finding, error) {
	deployment, err := install.Hub.Deployment(ctx, d.Cluster)
	if deployment == nil || !slices.Contains(deployment.Spec.Template.Spec.Containers[0].Args, "--ocm") || install.ServesOCM(d.Cluster) {
		return nil, err
	}
	return one(Warning, install.OCMRemedy, install.OCMMissing)
}

func (d *Doctor) gateway(ctx context.Context) ([]Finding, error) {
	_, err := d.Server.ServerResourcesForGroupVersion(seedbed.AccessGroupVersion.String())
	switch {
	case err == nil:
		return one(OK, "", "The gateway answers, for exec and logs.")
	case apierrors.IsNotFound(err):
		return one(Warning, "To use exec and logs, set the value gateway.enabled.", "The gateway is off.")
	}
	trouble, _ := install.GatewayTrouble(ctx, d.Cluster) // a tenant may not read that
	return one(Failed, "A hub Pod must run, and the API server must reach its port 10250. Or set gateway.enabled=false.",
		"The gateway is down, and no namespace can be deleted: %s", cmp.Or(trouble, err.Error()))
}

func (d *Doctor) seeds(ctx context.Context) (findings []Finding, err error) {
	seeds, healthy := &seedbed.SeedList{}, 0
	if err := d.Cluster.List(ctx, seeds); err != nil {
		return nil, err
	}
	if d.leaderless {
		return one(Unknown, "", "The health of the %d Seed(s) is unknown while no hub is leading.", len(seeds.Items))
	}
	for i := range seeds.Items {
		seed := &seeds.Items[i]
		note := func(verdict Verdict, what, cure string) {
			findings = append(findings, Finding{verdict, "Seed " + seed.Name + " " + what + ".", cure})
		}
		credential := seed.Status.Conditions[seedbed.SeedKubeconfigValid]
		switch phase := cmp.Or(seed.Status.Phase, "not checked yet"); phase {
		case seedbed.SeedPhaseHealthy:
			healthy++
		case seedbed.SeedPhasePaused, seedbed.SeedPhaseTerminating:
			note(Warning, "is "+string(phase), seed.Status.Message)
		default:
			note(Failed, "is "+string(phase), seed.Status.Message)
		}
		if credential.Reason == seedbed.ReasonCredentialExpiring {
			note(Warning, "will soon be out of reach", credential.Message)
		}
		if seed.Status.Orphans > 0 {
			note(Warning, fmt.Sprintf("has %d orphan(s)", seed.Status.Orphans), "To list, adopt or delete them: seedbed orphans "+seed.Name)
		}
		if seed.Spec.Unschedulable {
			note(Warning, "is cordoned", "To use it again: seedbed uncordon "+seed.Name)
		}
		for _, name := range slices.Sorted(maps.Keys(seed.Status.Datacenters)) {
			if message := seed.Status.Datacenters[name].Message; message != "" {
				note(Warning, "has trouble in datacenter "+name, message)
			}
		}
	}
	if healthy == 0 {
		return append(findings, Finding{Failed, "No Seed is Healthy, so nothing can run.", `Mend one, or add one with "seedbed join".`}), nil
	}
	return append(findings, Finding{OK, fmt.Sprintf("%d of %d Seed(s) are Healthy.", healthy, len(seeds.Items)), ""}), nil
}
