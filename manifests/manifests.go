// Package manifests embeds Seedbed's CRDs and Helm charts.
package manifests

import (
	"embed"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// Files holds the folders crds and charts.
//
//go:embed crds all:charts
var Files embed.FS

// The files of the CRDs that a seedlet installs. The hub's are in its chart.
const (
	SeedletCRD    = "seedbed.dev_seedlets.yaml"
	ErdaCRD       = "core.erda.cloud_erdas.yaml"
	PodSpecAppCRD = "seedbed.dev_podspecapps.yaml"
	SandboxCRD    = "agents.kruise.io_sandboxes.yaml"
)

// CRD returns one of the CRDs.
func CRD(file string) (*apiextensionsv1.CustomResourceDefinition, error) {
	data, err := Files.ReadFile("crds/" + file)
	if err != nil {
		return nil, err
	}
	crd := &apiextensionsv1.CustomResourceDefinition{}
	if err := yaml.UnmarshalStrict(data, crd); err != nil {
		return nil, fmt.Errorf("decode %s: %w", file, err)
	}
	return crd, nil
}
