package handshake

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ReadClusterID returns the UID of the namespace kube-system, which identifies a cluster.
func ReadClusterID(ctx context.Context, cluster client.Reader) (string, error) {
	system := &corev1.Namespace{}
	if err := cluster.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, system); err != nil {
		return "", err
	}
	return string(system.UID), nil
}
