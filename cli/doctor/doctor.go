// Package doctor implements "seedbed doctor". It checks a hub or a spoke, and says how to fix each problem that it finds.
package doctor

import (
	"context"
	"fmt"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/install"
)

// Verdict is the outcome of a check.
type Verdict string

// These are the possible verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "FAILED"
	// Unknown means that the check could not be made, for example because the user lacks a permission or because no hub is running.
	Unknown Verdict = "unknown"
)

// Result is one line of the report. Advice says how to fix the problem, and may be empty.
type Result struct {
	Verdict         Verdict
	Message, Advice string
}

// Doctor checks one cluster. It only reads.
type Doctor struct {
	Cluster client.Client
	Server  discovery.DiscoveryInterface
	Now     time.Time

	// leaderless is set when checkFleet finds that no hub is leading, which means that the Seeds' status may be out of date.
	leaderless bool
}

type check struct {
	// subject names what the check reads, for the message that is shown if it cannot be read.
	subject string
	run     func(context.Context) ([]Result, error)
}

func oneResult(verdict Verdict, advice, format string, args ...any) ([]Result, error) {
	return []Result{{verdict, fmt.Sprintf(format, args...), advice}}, nil
}

// Run runs the checks that apply to the cluster, and calls report with each result as soon as it is known.
func (d *Doctor) Run(ctx context.Context, report func(Result)) {
	checks, clusterResult := d.detectCluster()
	report(clusterResult)
	for _, c := range checks {
		results, err := c.run(ctx)
		if apierrors.IsForbidden(err) {
			results = []Result{{Unknown, "You may not read " + c.subject + ".", ""}}
		} else if err != nil {
			results = []Result{{Failed, fmt.Sprintf("Cannot read %s: %v", c.subject, err), ""}}
		}
		for _, result := range results {
			report(result)
		}
	}
}

// detectCluster finds out whether the cluster is a hub or a spoke. It returns the checks that apply, and a Result that says what
// it found.
func (d *Doctor) detectCluster() ([]check, Result) {
	info, err := d.Server.ServerVersion()
	if apierrors.IsUnauthorized(err) {
		return nil, Result{Failed, "The cluster rejects your credential.", "Log in again, or check the kubeconfig and its context."}
	} else if err != nil {
		return nil, Result{Failed, fmt.Sprintf("The cluster does not answer: %v", err), "Check the kubeconfig, its context and the network."}
	}
	if parsed, err := utilversion.ParseGeneric(info.GitVersion); err == nil && parsed.LessThan(utilversion.MajorMinor(1, 30)) {
		return nil, Result{Failed, "The cluster runs Kubernetes " + info.GitVersion + ".", "Upgrade Kubernetes to 1.30 or later."}
	}
	serves := func(kind string) bool {
		_, err := d.Cluster.RESTMapper().RESTMapping(seedbed.GroupVersion.WithKind(kind).GroupKind())
		return err == nil
	}
	switch {
	case serves("Seedlet"):
		return []check{
			{"the seedlet's Deployment", d.checkDeployment(install.Seedlet)}, {"the Seedlet", d.checkSeedlet}, {"the hub's ServiceAccount", d.checkHubServiceAccount},
			{"the seedlet's Pods and the nodes", d.checkSeedletSpread}, {"the egress proxy's Deployment", d.checkOptional(install.Seedlet, seedbed.EgressProxyName)},
		}, Result{OK, "The cluster is a spoke, on Kubernetes " + info.GitVersion + ".", ""}
	case serves("Seed"), serves("Fleet"):
		return []check{
			{"the hub's CRDs and policies", d.checkClusterScopedObjects}, {"the hub's Deployment", d.checkDeployment(install.Hub)}, {"the Fleet", d.checkFleet},
			{"the hub's flags", d.checkOCM}, {"the gateway", d.checkGateway}, {"the edge's Deployment", d.checkOptional(install.Hub, seedbed.EdgeName)}, {"the Seeds", d.checkSeeds},
		}, Result{OK, "The cluster is a hub, on Kubernetes " + info.GitVersion + ".", ""}
	}
	return nil, Result{Failed, "The cluster is neither a hub nor a spoke.", `Check the context, or run "seedbed install".`}
}

func (d *Doctor) checkDeployment(chart install.Chart) func(context.Context) ([]Result, error) {
	return func(ctx context.Context) ([]Result, error) {
		deployment, err := chart.Deployment(ctx, d.Cluster)
		switch {
		case err != nil:
			return nil, err
		case deployment == nil:
			return oneResult(Warning, `Unless Seedbed runs outside the cluster, run "seedbed install" for a hub, or "seedbed join" for a spoke.`, "There is no Deployment %s.", chart)
		}
		return d.checkRollout(ctx, deployment)
	}
}

// checkOptional checks a chart's second Deployment, and reports nothing if the chart's values leave that out.
func (d *Doctor) checkOptional(chart install.Chart, name string) func(context.Context) ([]Result, error) {
	return func(ctx context.Context) ([]Result, error) {
		deployment, err := chart.DeploymentNamed(ctx, d.Cluster, name)
		if deployment == nil {
			return nil, err
		}
		return d.checkRollout(ctx, deployment)
	}
}

func (d *Doctor) checkRollout(ctx context.Context, deployment *appsv1.Deployment) ([]Result, error) {
	if *deployment.Spec.Replicas == 0 {
		return oneResult(Warning, "Unless Seedbed runs outside the cluster, as it does in the demo, set the chart value replicas.", "The Deployment %s has no replicas.", deployment.Name)
	}
	awaited, err := install.Awaited(ctx, d.Cluster, deployment)
	if awaited == "" {
		return []Result{{OK, fmt.Sprintf("%s has %d ready Pod(s).", deployment.Name, deployment.Status.ReadyReplicas), ""}}, err
	}
	return oneResult(Failed, fmt.Sprintf("For details, run: kubectl -n %s describe pods", deployment.Namespace), "Waiting for %s.", awaited)
}

func (d *Doctor) checkSeedlet(ctx context.Context) (results []Result, err error) {
	seedlet := &seedbed.Seedlet{}
	if err := d.Cluster.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	for _, condition := range seedlet.Status.Conditions {
		switch {
		case condition.Type == seedbed.SeedletNetworkPolicy:
			results = append(results, describeEnforcement(condition))
		case condition.Status == metav1.ConditionFalse:
			results = append(results, Result{Failed, fmt.Sprintf("The Seedlet has %s=False (%s).", condition.Type, condition.Reason), condition.Message})
		case condition.Type == seedbed.SeedletLinked && condition.Message != "":
			results = append(results, Result{Warning, "The seedlet has dialled the hub's API server, and not the link's own address.", condition.Message})
		case condition.Type == seedbed.SeedletLinked:
			results = append(results, Result{OK, fmt.Sprintf("The seedlet has a link to the hub (%s).", condition.Reason), ""})
		}
	}
	if seedlet.UID != "" {
		results = append(results, spokeFeatures{seedlet.Status.Nodes, seedlet.Status.Capabilities.PodFields}.check("The spoke", nil)...)
	}
	switch {
	case d.Now.Sub(seedlet.Status.LastHeartbeatTime.Time) > time.Minute:
		return append(results, Result{Failed, "The seedlet has written no heartbeat for more than a minute.", "Check the seedlet's Pod and its log."}), nil
	case seedlet.Spec.FleetID == "":
		return append(results, Result{Failed, "No hub has reached this spoke.", `Run "seedbed join", or run "seedbed doctor" on the hub.`}), nil
	}
	return append(results, Result{OK, fmt.Sprintf("The seedlet is alive, as Seed %s of fleet %s.", seedlet.Spec.Seed, seedlet.Spec.FleetID), ""}), nil
}

// checkHubServiceAccount warns if the hub's access to the spoke has been revoked, and otherwise reports nothing.
func (d *Doctor) checkHubServiceAccount(ctx context.Context) ([]Result, error) {
	deployment, err := install.Seedlet.Deployment(ctx, d.Cluster)
	if deployment == nil {
		return nil, err
	}
	err = d.Cluster.Get(ctx, client.ObjectKey{Namespace: deployment.Namespace, Name: credential.AccountName}, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return oneResult(Warning, `Unless the hub connects to this spoke as another user, run "seedbed join" again.`, "The hub's ServiceAccount %s does not exist.", credential.AccountName)
	}
	return nil, err
}
