package install

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/progress"
)

func gatewayService() *apiregistrationv1.APIService {
	return &apiregistrationv1.APIService{ObjectMeta: metav1.ObjectMeta{Name: seedbed.GatewayAPIService}}
}

// GatewayProblem says why the hub's API server cannot use the gateway. It returns "" if the gateway works or is turned off.
func GatewayProblem(ctx context.Context, hub client.Reader) (string, error) {
	service := gatewayService()
	if err := hub.Get(ctx, client.ObjectKeyFromObject(service), service); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	problem := "the API server has not checked it yet"
	for _, condition := range service.Status.Conditions {
		if condition.Type == apiregistrationv1.Available && condition.Status == apiregistrationv1.ConditionTrue {
			problem = ""
		} else if condition.Type == apiregistrationv1.Available {
			problem = condition.Message
		}
	}
	// The API server's own availability check does not verify the certificate.
	if len(service.Spec.CABundle) == 0 {
		return "the hub has not created its certificate yet", nil
	}
	return problem, nil
}

const (
	// gatewayTimeout allows for two of the API server's availability checks, which are 30 s apart.
	gatewayTimeout = 70 * time.Second
	removalTimeout = 15 * time.Second

	// GatewayRemedy says what to do if the API server cannot reach the gateway.
	GatewayRemedy = `let the API server reach the hub's Pods on gateway.port (10250 by default), or set gateway.externalName to a load balancer for them, ` +
		`and run "seedbed install" again. To do without exec and logs, add --set gateway.enabled=false`
)

// AwaitGateway waits until the hub's API server can use the gateway. If it cannot, AwaitGateway removes the APIService, because no
// namespace can be deleted while an APIService is unavailable.
func AwaitGateway(ctx context.Context, hub client.Client, say progress.Printf) error {
	waitCtx, cancel := context.WithTimeout(ctx, gatewayTimeout)
	defer cancel()
	err := progress.Await(waitCtx, say, func(ctx context.Context) (string, error) {
		if problem, err := GatewayProblem(ctx, hub); problem == "" {
			return "", err
		}
		return "the gateway", nil
	})
	if err == nil {
		return nil
	}
	// The command may have timed out, or may have been interrupted.
	removalCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), removalTimeout)
	defer cancel()
	problem, _ := GatewayProblem(removalCtx, hub)
	if problem == "" {
		return err
	}
	if err := hub.Delete(removalCtx, gatewayService()); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("the API server cannot use the gateway (%s), and no namespace can be deleted until you delete the APIService %s: %w", problem, seedbed.GatewayAPIService, err)
	}
	return fmt.Errorf("the hub is running, but its API server cannot use the gateway (%s), so the gateway's APIService was removed: %s", problem, GatewayRemedy)
}
