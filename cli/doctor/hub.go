package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/seedstatus"
	"github.com/seedbed-dev/seedbed/internal/version"
)

const reinstallAdvice = `Run "seedbed install" again, or upgrade the Helm release.`

// checkClusterScopedObjects checks that the cluster has the cluster-scoped objects that the hub's chart creates with any values.
func (d *Doctor) checkClusterScopedObjects(ctx context.Context) ([]Result, error) {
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
		return oneResult(Failed, reinstallAdvice, "The hub lacks %s.", progress.Some(missing))
	}
	return oneResult(OK, "", "The hub's CRDs, roles and policies are in place.")
}

func (d *Doctor) checkFleet(ctx context.Context) ([]Result, error) {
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
		return oneResult(Failed, "Check the hub's Pods and their logs.", "No hub is leading, so the following results may be out of date.")
	}
	results := []Result{{OK, fmt.Sprintf("A hub with version %s is leading fleet %s.", status.HubVersion, fleet.Spec.ID), ""}}
	if status.HubVersion != version.Current {
		results = append(results, Result{Warning, "This program has version " + version.Current + ".", "Use the same version as the hub, or upgrade the hub."})
	}
	if held := seedstatus.FailoverHeld(fleet); held != "" {
		results = append(results, Result{Failed, "Failover is held.", held})
	}
	for _, reason := range slices.Sorted(maps.Keys(status.Waiting)) {
		results = append(results, Result{Warning, fmt.Sprintf("%d workload(s) are waiting, with the reason %s.", status.Waiting[reason], reason), `Run "seedbed status" to see what each is waiting for.`})
	}
	return results, nil
}

// checkOCM warns if the hub is configured to use Open Cluster Management, but that is not installed.
func (d *Doctor) checkOCM(ctx context.Context) ([]Result, error) {
	deployment, err := install.Hub.Deployment(ctx, d.Cluster)
	if deployment == nil || !slices.Contains(deployment.Spec.Template.Spec.Containers[0].Args, "--ocm") || install.ServesOCM(d.Cluster) {
		return nil, err
	}
	return oneResult(Warning, install.OCMRemedy, install.OCMMissing)
}

func (d *Doctor) checkGateway(ctx context.Context) ([]Result, error) {
	_, err := d.Server.ServerResourcesForGroupVersion(seedbed.AccessGroupVersion.String())
	switch {
	case err == nil:
		return oneResult(OK, "", "The gateway answers, so exec and logs are available.")
	case apierrors.IsNotFound(err) && d.hubServesGateway(ctx):
		return oneResult(Failed, "To use exec and logs, "+install.GatewayRemedy+".", "The hub runs its gateway, but the APIService is missing. The installation removes it if the API server cannot reach the gateway.")
	case apierrors.IsNotFound(err):
		return oneResult(Warning, "To use exec, logs and tunnels, set the chart value gateway.enabled.", "The gateway is off.")
	}
	cause, _ := install.GatewayProblem(ctx, d.Cluster) // The error is ignored, because a tenant may not read the details.
	return oneResult(Failed, "Check that a hub Pod is running. If one is, "+install.GatewayRemedy+".",
		"The gateway is down, so no namespace can be deleted: %s", cmp.Or(cause, err.Error()))
}

// hubServesGateway returns false if the hub's Deployment cannot be read, as by a tenant.
func (d *Doctor) hubServesGateway(ctx context.Context) bool {
	deployment, _ := install.Hub.Deployment(ctx, d.Cluster)
	return deployment != nil && slices.ContainsFunc(deployment.Spec.Template.Spec.Containers[0].Args, func(arg string) bool {
		return strings.HasPrefix(arg, "--gateway-bind-address=")
	})
}

func (d *Doctor) checkSeeds(ctx context.Context) (results []Result, err error) {
	seeds, healthy := &seedbed.SeedList{}, 0
	if err := d.Cluster.List(ctx, seeds); err != nil {
		return nil, err
	}
	if d.leaderless {
		return oneResult(Unknown, "", "The health of the %d Seed(s) is unknown while no hub is leading.", len(seeds.Items))
	}
	var fieldsOfFleet []string
	for i := range seeds.Items {
		fieldsOfFleet = append(fieldsOfFleet, featuresOf(&seeds.Items[i]).podFields...)
	}
	for i := range seeds.Items {
		seed := &seeds.Items[i]
		add := func(verdict Verdict, message, advice string) {
			results = append(results, Result{verdict, "Seed " + seed.Name + " " + message + ".", advice})
		}
		credential := seed.Status.Conditions[seedbed.SeedKubeconfigValid]
		switch phase := cmp.Or(seed.Status.Phase, "not checked yet"); phase {
		case seedbed.SeedPhaseHealthy:
			healthy++
		case seedbed.SeedPhasePaused, seedbed.SeedPhaseTerminating:
			add(Warning, "is "+string(phase), seed.Status.Message)
		default:
			add(Failed, "is "+string(phase), seed.Status.Message)
		}
		if credential.Reason == seedbed.ReasonCredentialExpiring {
			add(Warning, "will soon be unreachable, because its credential is expiring", credential.Message)
		}
		if linked := seed.Status.Conditions[seedbed.SeedLinked]; seedstatus.Connected(seed) && linked.Status == metav1.ConditionFalse {
			verdict := Warning // A direct Seed falls back to port-forwards.
			if seed.Spec.Connection.Tunnelled() {
				verdict = Failed
			}
			add(verdict, "has no data link", linked.Message)
		} else if linked.Status == metav1.ConditionTrue && linked.Message != "" {
			add(Warning, "has a link that passes an API server", linked.Message)
		}
		if seed.Status.Orphans > 0 {
			add(Warning, fmt.Sprintf("has %d orphan(s)", seed.Status.Orphans), "To list, adopt or delete them, run: seedbed orphans "+seed.Name)
		}
		if seed.Spec.Unschedulable {
			add(Warning, "is cordoned", "To allow new workloads on it again, run: seedbed uncordon "+seed.Name)
		}
		results = append(results, featuresOf(seed).check("Seed "+seed.Name, fieldsOfFleet)...)
		for _, name := range slices.Sorted(maps.Keys(seed.Status.Datacenters)) {
			if message := seed.Status.Datacenters[name].Message; message != "" {
				add(Warning, "has a problem in datacenter "+name, message)
			}
		}
	}
	if healthy == 0 {
		return append(results, Result{Failed, "No Seed is Healthy, so nothing can run.", `Fix a Seed, or add one with "seedbed join".`}), nil
	}
	results = append(results, summarizeLinks(seeds.Items), summarizeEnforcement(seeds.Items))
	return append(results, Result{OK, fmt.Sprintf("Workloads can run, because %d of %d Seed(s) are Healthy.", healthy, len(seeds.Items)), ""}), nil
}

func summarizeLinks(seeds []seedbed.Seed) Result {
	var linked, tunnelled int
	for i := range seeds {
		if seeds[i].Status.Conditions[seedbed.SeedLinked].Status != metav1.ConditionTrue {
			continue
		}
		if linked++; seeds[i].Spec.Connection.Tunnelled() {
			tunnelled++
		}
	}
	return Result{OK, fmt.Sprintf("%d of %d Seed(s) have a link, %d of them as a tunnel.", linked, len(seeds), tunnelled), ""}
}
