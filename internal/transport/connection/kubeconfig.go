package connection

import (
	"maps"
	"slices"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// parseKubeconfig returns the client config for a kubeconfig, and rejects any entry that would run a program or read a file on
// the hub. It checks the entries first, because client-go already opens files while it builds the config.
func parseKubeconfig(data []byte) (*rest.Config, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		return nil, invalidKubeconfig(seedbed.ReasonKubeconfigUnparsable, "The kubeconfig does not parse: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(file.AuthInfos)) {
		if key := unsafeKey(file.AuthInfos[name]); key != "" {
			return nil, invalidKubeconfig(seedbed.ReasonKubeconfigUnsafe,
				"The kubeconfig's user %q has %s, which the hub will not run or read: use token, or client-certificate-data and client-key-data", name, key)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(file.Clusters)) {
		if file.Clusters[name].CertificateAuthority != "" {
			return nil, invalidKubeconfig(seedbed.ReasonKubeconfigUnsafe,
				"The kubeconfig's cluster %q has certificate-authority, a file that the hub will not read: use certificate-authority-data", name)
		}
	}
	if file.CurrentContext == "" {
		return nil, invalidKubeconfig(seedbed.ReasonKubeconfigUnparsable, "The kubeconfig has no current-context")
	}
	config, err := clientcmd.NewNonInteractiveClientConfig(*file, file.CurrentContext, &clientcmd.ConfigOverrides{}, nil).ClientConfig()
	if err != nil {
		return nil, invalidKubeconfig(seedbed.ReasonKubeconfigUnparsable, "The kubeconfig is incomplete: %v", err)
	}
	return config, nil
}

// unsafeKey returns the first key of a user that names a program or a file, or "".
func unsafeKey(user *clientcmdapi.AuthInfo) string {
	switch {
	case user.Exec != nil:
		return "exec"
	case user.AuthProvider != nil:
		return "auth-provider"
	case user.TokenFile != "":
		return "tokenFile"
	case user.ClientCertificate != "":
		return "client-certificate"
	case user.ClientKey != "":
		return "client-key"
	}
	return ""
}
