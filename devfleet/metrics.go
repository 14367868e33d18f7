package devfleet

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Metrics returns those of the cluster's leading hub or seedlet, as Prometheus would read them.
func (c *Cluster) Metrics(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	config, address := &rest.Config{}, c.metricsURL
	if address == "" {
		lease := &coordinationv1.Lease{}
		if err := c.Client.Get(ctx, client.ObjectKey{Namespace: seedbed.SystemNamespace, Name: c.chart()}, lease); err != nil {
			return "", err
		}
		config = c.Config
		address = fmt.Sprintf("%s/api/v1/namespaces/%s/pods/%s:8080/proxy/metrics", config.Host, lease.Namespace, ptr.Deref(lease.Spec.HolderIdentity, ""))
	}
	web, err := rest.HTTPClientFor(config)
	target, badAddress := url.Parse(address)
	if err := cmp.Or(err, badAddress); err != nil {
		return "", err
	}
	body, err := rest.NewRequestWithClient(target, "", rest.ClientContentConfig{}, web).Verb(http.MethodGet).DoRaw(ctx)
	return string(body), err
}
