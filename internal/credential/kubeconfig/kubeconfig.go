// Package kubeconfig writes and edits self-contained kubeconfigs that hold a token.
package kubeconfig

import (
	"errors"
	"os"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// Encode returns a kubeconfig with one context, one user and one cluster, which all have the given name.
func Encode(name string, user clientcmdapi.AuthInfo, cluster clientcmdapi.Cluster) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: &user},
		Clusters:       map[string]*clientcmdapi.Cluster{name: &cluster},
	})
}

// Write saves a client config as a kubeconfig file that only its owner can read.
func Write(path, name string, config *rest.Config) error {
	data, err := Encode(name, clientcmdapi.AuthInfo{Token: config.BearerToken, Impersonate: config.Impersonate.UserName},
		clientcmdapi.Cluster{Server: config.Host, CertificateAuthorityData: config.CAData})
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}

// Current holds the entries of a kubeconfig's current context.
type Current struct {
	Cluster *clientcmdapi.Cluster
	User    *clientcmdapi.AuthInfo
	file    *clientcmdapi.Config
}

// Decode returns the entries of a kubeconfig's current context. It does not open any file that they name.
func Decode(data []byte) (Current, error) {
	file, err := clientcmd.Load(data)
	if err != nil {
		return Current{}, err
	}
	if context := file.Contexts[file.CurrentContext]; context != nil {
		if current := (Current{file.Clusters[context.Cluster], file.AuthInfos[context.AuthInfo], file}); current.Cluster != nil && current.User != nil {
			return current, nil
		}
	}
	return Current{}, errors.New("the kubeconfig has no complete current context")
}

// Encode returns the whole kubeconfig, including any changes that were made to Cluster and User.
func (c Current) Encode() ([]byte, error) { return clientcmd.Write(*c.file) }

// CA returns the CA certificates that a client config trusts. It reads them from their file if necessary.
func CA(config *rest.Config) ([]byte, error) {
	if len(config.CAData) > 0 || config.CAFile == "" {
		return config.CAData, nil
	}
	return os.ReadFile(config.CAFile)
}
