package podspec

import (
	"maps"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apiextensionsv1beta1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1"
)

type specV2 struct {
	Common
	ServiceAccount *accountV2 `json:"serviceAccount"`
	Containers     []struct {
		containerV2
		Kubernetes KubernetesSettings `json:"kubernetes"`
	} `json:"containers"`
	KubernetesResources struct {
		CommonResources
		CustomResourceDefinitions       crdsV2                                     `json:"customResourceDefinitions"`
		MutatingWebhookConfigurations   map[string][]admissionv1.MutatingWebhook   `json:"mutatingWebhookConfigurations"`
		ValidatingWebhookConfigurations map[string][]admissionv1.ValidatingWebhook `json:"validatingWebhookConfigurations"`
		ServiceAccounts                 []struct {
			Name string `json:"name"`
			accountV2
		} `json:"serviceAccounts"`
	} `json:"kubernetesResources"`
}

type specLegacy struct {
	Common
	Pod
	Containers                   []containerLegacy `json:"containers"`
	InitContainers               []containerLegacy `json:"initContainers"`
	CustomResourceDefinitions    crdsV2            `json:"customResourceDefinitions"`
	ServiceAccountName           string            `json:"serviceAccountName"`
	AutomountServiceAccountToken *bool             `json:"automountServiceAccountToken"`
}

type containerV2 struct {
	CommonContainer
	Config map[string]Value `json:"config"`
	Files  []struct {
		Name      string            `json:"name"`
		MountPath string            `json:"mountPath"`
		Files     map[string]string `json:"files"`
	} `json:"files"`
}

type containerLegacy struct {
	containerV2
	KubernetesSettings
}

type accountV2 struct {
	AutomountServiceAccountToken *bool               `json:"automountServiceAccountToken"`
	Global                       bool                `json:"global"`
	Rules                        []rbacv1.PolicyRule `json:"rules"`
}

type crdsV2 map[string]*apiextensionsv1beta1.CustomResourceDefinitionSpec

// fromV2 converts a spec of version 2. Maps become sorted lists, so that the result is deterministic.
func (doc *Document) fromV2(old *specV2) {
	doc.Paths.version = 2
	doc.Common = old.Common
	if old.ServiceAccount != nil {
		doc.ServiceAccount = new(old.ServiceAccount.convert())
	}
	for _, container := range old.Containers {
		doc.Containers = append(doc.Containers, container.convert(container.Kubernetes))
	}
	from := &old.KubernetesResources
	doc.KubernetesResources = Resources{
		CommonResources:                 from.CommonResources,
		CustomResourceDefinitions:       from.CustomResourceDefinitions.convert(),
		MutatingWebhookConfigurations:   convertWebhooks(from.MutatingWebhookConfigurations),
		ValidatingWebhookConfigurations: convertWebhooks(from.ValidatingWebhookConfigurations),
	}
	for _, account := range from.ServiceAccounts {
		doc.KubernetesResources.ServiceAccounts = append(doc.KubernetesResources.ServiceAccounts, NamedAccount{account.Name, account.convert()})
	}
}

func (doc *Document) fromLegacy(old *specLegacy) {
	doc.Paths.containers = len(old.Containers)
	doc.Common = old.Common
	doc.OmitService, doc.OmitServiceFrontend = old.OmitServiceFrontend, false
	for i, container := range slices.Concat(old.Containers, old.InitContainers) {
		if container.Init && i < len(old.Containers) {
			doc.addNote(doc.Paths.Container(i).Child("init").String(), "the legacy format ignores this field: use initContainers")
		}
		container.Init = i >= len(old.Containers)
		doc.Containers = append(doc.Containers, container.convert(container.KubernetesSettings))
	}
	doc.KubernetesResources.Pod, doc.KubernetesResources.CustomResourceDefinitions = old.Pod, old.CustomResourceDefinitions.convert()
	if old.ServiceAccountName != "" {
		doc.addNote("serviceAccountName", "the legacy format ignores this field")
	}
	if old.AutomountServiceAccountToken != nil {
		doc.addNote("automountServiceAccountToken", "the legacy format ignores this field")
	}
}

func (c containerV2) convert(settings KubernetesSettings) Container {
	container := Container{CommonContainer: c.CommonContainer, EnvConfig: c.Config, Kubernetes: settings}
	for _, set := range c.Files {
		volume := Volume{Name: set.Name, MountPath: set.MountPath}
		for _, name := range slices.Sorted(maps.Keys(set.Files)) {
			volume.Files = append(volume.Files, File{Path: name, Content: set.Files[name]})
		}
		container.VolumeConfig = append(container.VolumeConfig, volume)
	}
	return container
}

func (a accountV2) convert() Account {
	return Account{AutomountServiceAccountToken: a.AutomountServiceAccountToken, Roles: []Role{{Global: a.Global, Rules: a.Rules}}}
}

func (c crdsV2) convert() (crds []CRD) {
	for _, name := range slices.Sorted(maps.Keys(c)) {
		crd, spec := CRD{Metadata: Metadata{Name: name}}, c[name]
		// Version 3 reads a spec that has no v1beta1-only field as v1, where preserveUnknownFields defaults to false. So the
		// default of v1beta1 is set explicitly.
		if spec != nil && spec.PreserveUnknownFields == nil && spec.Version == "" && spec.Validation == nil {
			spec.PreserveUnknownFields = new(true)
		}
		crd.Spec.V1beta1 = spec
		crds = append(crds, crd)
	}
	return crds
}

func convertWebhooks[Webhook any](byName map[string][]Webhook) (list []Webhooks[Webhook]) {
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		list = append(list, Webhooks[Webhook]{Metadata{Name: name}, byName[name]})
	}
	return list
}
