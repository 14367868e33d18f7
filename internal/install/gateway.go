package install

import (
	"context"
	"fmt"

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

// AwaitGateway waits until the hub's API server can use the gateway.
func AwaitGateway(ctx context.Context, hub client.Reader, say progress.Printf) error {
	var problem string
	err := progress.Await(ctx, say, func(ctx context.Context) (string, error) {
		latest, err := GatewayProblem(ctx, hub)
		if latest == "" {
			return "", err
		}
		problem = latest
		return "the gateway", nil
	})
	if err != nil && problem != "" {
		return fmt.Errorf("%w: %s: let the API server reach the hub's Pods on port 10250, or add --set gateway.enabled=false", err, problem)
	}
	return err
}
