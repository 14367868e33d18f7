// Package manifests embeds Seedbed's Kubernetes manifests.
//
// It is not part of Seedbed's public Go API.
package manifests

import (
	"embed"
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// Files holds the generated CRDs and roles.
//
//go:embed crds rbac
var Files embed.FS

// The files of the CRDs.
const (
	SeedCRD            = "seedbed.dev_seeds.yaml"
	FleetCRD           = "seedbed.dev_fleets.yaml"
	SeedletCRD         = "seedbed.dev_seedlets.yaml"
	SandboxCRD         = "agents.kruise.io_sandboxes.yaml"
	SandboxTemplateCRD = "agents.kruise.io_sandboxtemplates.yaml"
)

// HubCRDs lists the CRDs that a hub needs.
var HubCRDs = []string{SeedCRD, FleetCRD, SandboxCRD, SandboxTemplateCRD}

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
