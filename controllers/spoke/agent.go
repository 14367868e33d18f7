package spoke

import (
	"context"
	"crypto/rand"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/render/agentpod"
)

// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=seedbed-agent,verbs=get;update,namespace=seedbed-system

const agentKeyField = "key"

// loadAgentKey returns the spoke's key for agents and wardens. The chart creates its Secret, and the first replica to start fills that in.
func loadAgentKey(ctx context.Context, live client.Client, namespace string) (key agentpod.Key, err error) {
	err = retry.RetryOnConflict(retry.DefaultRetry, func() error {
		secret := &corev1.Secret{}
		if err := live.Get(ctx, client.ObjectKey{Namespace: namespace, Name: seedbed.AgentKeyName}, secret); err != nil {
			return err
		}
		if key = secret.Data[agentKeyField]; len(key) > 0 {
			return nil
		}
		key = []byte(rand.Text())
		secret.Data = map[string][]byte{agentKeyField: key}
		return live.Update(ctx, secret)
	})
	if err != nil {
		return nil, fmt.Errorf("--agent-image and --warden-image need the Secret %s, which the seedlet's chart creates: %w", seedbed.AgentKeyName, err)
	}
	return key, nil
}
