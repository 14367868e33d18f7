// Package kubeconfig writes self-contained kubeconfigs that hold a token.
//
// It is not part of Seedbed's public Go API.
package kubeconfig

import (
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Encode returns a kubeconfig with one context, of that name.
func Encode(name string, config *rest.Config) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: config.BearerToken}},
		Clusters: map[string]*clientcmdapi.Cluster{name: {
			Server: config.Host, CertificateAuthorityData: config.CAData, TLSServerName: config.ServerName,
		}},
	})
}

// Write saves such a kubeconfig, for its owner alone to read.
func Write(path, name string, config *rest.Config) error {
	data, err := Encode(name, config)
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
