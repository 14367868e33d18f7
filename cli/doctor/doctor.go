// Package doctor checks an installation, and says how to mend it.
package doctor

import (
	"context"
	"fmt"
	"iter"
	"time"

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

// The verdicts.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "FAILED"
	// Unknown means that the caller lacks a right, or that no hub is there to tell.
	Unknown Verdict = "unknown"
)

// Finding is one line of the report, and what to do about it.
type Finding struct {
	Verdict    Verdict
	What, Cure string
}

// Doctor reads one cluster.
type Doctor struct {
	Cluster client.Client
	Server  discovery.DiscoveryInterface
	Now     time.Time

	// leaderless is set once the hub's status is found not to be current.
	leaderless bool
}

type check struct {
	subject string
	run     func(context.Context) ([]Finding, error)
}

func one(verdict Verdict, cure, format string, args ...any) ([]Finding, error) {
	return []Finding{{verdict, fmt.Sprintf(format, args...), cure}}, nil
}

// Examine gives each finding as it is made.
func (d *Doctor) Examine(ctx context.Context) iter.Seq[Finding] {
	return func(yield func(Finding) bool) {
		checks, first := d.plan()
		if !yield(first) {
			return
		}
		for _, c := range checks {
			findings, err := c.run(ctx)
			if apierrors.IsForbidden(err) {
				findings = []Finding{{Unknown, "You may not read " + c.subject + ".", ""}}
			} else if err != nil {
				findings = []Finding{{Failed, fmt.Sprintf("Cannot read %s: %v", c.subject, err), ""}}
			}
			for _, finding := range findings {
				if !yield(finding) {
					return
				}
			}
		}
	}
}

// plan finds out what the cluster is.
func (d *Doctor) plan() ([]check, Finding) {
	info, err := d.Server.ServerVersion()
	if apierrors.IsUnauthorized(err) {
		return nil, Finding{Failed, "The cluster rejects your credential.", "Log in again, or check the kubeconfig and its context."}
	} else if err != nil {
		return nil, Finding{Failed, fmt.Sprintf("The cluster does not answer: %v", err), "Check the kubeconfig, its context and the network."}
	}
	if parsed, err := utilversion.ParseGeneric(info.GitVersion); err == nil && parsed.LessThan(utilversion.MajorMinor(1, 30)) {
		return nil, Finding{Failed, "The cluster runs Kubernetes " + info.GitVersion + ".", "Upgrade it to 1.30 or later."}
	}
	serves := func(kind string) bool {
		_, err := d.Cluster.RESTMapper().RESTMapping(seedbed.GroupVersion.WithKind(kind).GroupKind())
		return err == nil
	}
	switch {
	case serves("Seedlet"):
		return []check{{"the seedlet's Deployment", d.pods(install.Seedlet)}, {"the Seedlet", d.seedlet}, {"the hub's account", d.account}},
			Finding{OK, "The cluster is a spoke, on Kubernetes " + info.GitVersion + ".", ""}
	case serves("Seed"), serves("Fleet"):
		return []check{
			{"the hub's CRDs and policies", d.parts}, {"the hub's Deployment", d.pods(install.Hub)}, {"the Fleet", d.fleet},
			{"the hub's flags", d.ocm}, {"the gateway", d.gateway}, {"the Seeds", d.seeds},
		}, Finding{OK, "The cluster is a hub, on Kubernetes " + info.GitVersion + ".", ""}
	}
	return nil, Finding{Failed, "The cluster is neither a hub nor a spoke.", `Check the context, or run "seedbed install".`}
}

func (d *Doctor) pods(chart install.Chart) func(context.Context) ([]Finding, error) {
	return func(ctx context.Context) ([]Finding, error) {
		deployment, err := chart.Deployment(ctx, d.Cluster)
		switch {
		case err != nil:
			return nil, err
		case deployment == nil:
			return one(Warning, `Unless it runs elsewhere, run "seedbed install" for a hub, or "seedbed join" for a spoke.`, "There is no Deployment %s.", chart)
		case *deployment.Spec.Replicas == 0:
			return one(Warning, "Unless it runs elsewhere, as the demo's does, set the value replicas.", "The Deployment %s has no replicas.", chart)
		}
		awaited, err := chart.Awaited(ctx, d.Cluster, deployment)
		if awaited == "" {
			return []Finding{{OK, fmt.Sprintf("%s has %d ready Pod(s).", chart, deployment.Status.ReadyReplicas), ""}}, err
		}
		return one(Failed, fmt.Sprintf("See: kubectl -n %s describe pods", deployment.Namespace), "Waiting for %s.", awaited)
	}
}

func (d *Doctor) seedlet(ctx context.Context) (findings []Finding, err error) {
	seedlet := &seedbed.Seedlet{}
	if err := d.Cluster.Get(ctx, client.ObjectKey{Name: seedbed.SeedletName}, seedlet); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	for _, condition := range seedlet.Status.Conditions {
		if condition.Status == metav1.ConditionFalse {
			findings = append(findings, Finding{Failed, fmt.Sprintf("The Seedlet has %s=False (%s).", condition.Type, condition.Reason), condition.Message})
		}
	}
	switch {
	case d.Now.Sub(seedlet.Status.LastHeartbeatTime.Time) > time.Minute:
		return append(findings, Finding{Failed, "The seedlet has had no heartbeat for a minute.", "Check its Pod and its log."}), nil
	case seedlet.Spec.FleetID == "":
		return append(findings, Finding{Failed, "No hub has reached this spoke.", `Run "seedbed join", or "seedbed doctor" on the hub.`}), nil
	}
	return append(findings, Finding{OK, fmt.Sprintf("The seedlet is alive, as Seed %s of fleet %s.", seedlet.Spec.Seed, seedlet.Spec.FleetID), ""}), nil
}

// account is silent unless the hub's access has been revoked.
func (d *Doctor) account(ctx context.Context) ([]Finding, error) {
	deployment, err := install.Seedlet.Deployment(ctx, d.Cluster)
	if deployment == nil {
		return nil, err
	}
	err = d.Cluster.Get(ctx, client.ObjectKey{Namespace: deployment.Namespace, Name: credential.AccountName}, &corev1.ServiceAccount{})
	if apierrors.IsNotFound(err) {
		return one(Warning, `Unless the hub acts as another user, run "seedbed join" again.`, "The hub's ServiceAccount %s is gone.", credential.AccountName)
	}
	return nil, err
}
