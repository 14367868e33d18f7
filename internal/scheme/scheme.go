// Package scheme registers every kind that Seedbed reads or writes.
package scheme

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	apiregistrationv1 "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1"
	clusterv1 "open-cluster-management.io/api/cluster/v1"
	clusterv1beta1 "open-cluster-management.io/api/cluster/v1beta1"
	workv1 "open-cluster-management.io/api/work/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	erda "github.com/seedbed-dev/seedbed/apis/erda/v1beta1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// Scheme knows Kubernetes' own kinds, Open Cluster Management's and Seedbed's.
var Scheme = runtime.NewScheme()

func init() {
	builder := runtime.NewSchemeBuilder(
		clientgoscheme.AddToScheme,
		apiextensionsv1.AddToScheme,
		apiregistrationv1.AddToScheme,
		clusterv1.Install,
		clusterv1beta1.Install,
		workv1.Install,
		agents.AddToScheme,
		erda.AddToScheme,
		seedbed.AddToScheme,
	)
	utilruntime.Must(builder.AddToScheme(Scheme))
}
