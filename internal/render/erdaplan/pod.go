package erdaplan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/validate"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

// pod returns what the Pods of components and jobs have in common, and adds the objects that those need.
// With ownClaims, it returns the claims as templates instead.
func (r *renderer) pod(u *unit, ownClaims bool) (pod corev1.PodSpec, claims []corev1.PersistentVolumeClaim) {
	image, path := u.ImageInfo, u.path.Child("imageInfo")
	if strings.TrimSpace(image.Image) == "" {
		r.Refuse(field.Required(path.Child("image"), ""))
	}
	r.Refuse(validate.OneOf(path.Child("pullPolicy"), image.PullPolicy, corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)...)
	r.Refuse(resources.CheckResources(&u.Resources, u.path.Child("resources"))...)
	pod = corev1.PodSpec{
		Containers:       []corev1.Container{{Name: u.name, Image: image.Image, ImagePullPolicy: image.PullPolicy, Resources: u.Resources}},
		ImagePullSecrets: r.pullSecrets(u, path), HostAliases: r.hosts(u),
	}
	if nodes := r.nodeAffinity(u); nodes != nil {
		pod.Affinity = &corev1.Affinity{NodeAffinity: nodes}
	}
	claims = r.volumes(u, &pod, ownClaims)
	return pod, claims
}

func (r *renderer) pullSecrets(u *unit, path *field.Path) []corev1.LocalObjectReference {
	switch image := u.ImageInfo; {
	case image.PullSecret != "" && image.UserName+image.Password != "":
		r.Refuse(field.Forbidden(path.Child("pullSecret"), "give this, or userName and password, but not both"))
	case image.PullSecret != "":
		r.Refuse(validate.Name(path.Child("pullSecret"), image.PullSecret, validation.IsDNS1123Subdomain)...)
		return reference.Local([]string{image.PullSecret})
	case image.UserName != "" && image.Password == "":
		r.Refuse(field.Required(path.Child("password"), "a login needs both userName and password"))
	case image.UserName == "" && image.Password != "":
		r.Refuse(field.Required(path.Child("userName"), "a login needs both userName and password"))
	case image.UserName != "":
		secret := plan.PullSecret(r.metadata(u, u.name+"-registry"), image.Image, image.UserName, image.Password)
		r.Add(u.stage, path.Child("userName"), secret)
		return reference.Local([]string{secret.Name})
	}
	return nil
}

// hosts gives each address once, since server-side apply knows the entries by it.
func (r *renderer) hosts(u *unit) (aliases []corev1.HostAlias) {
	for i, line := range u.Hosts {
		words, path := strings.Fields(line), u.path.Child("hosts").Index(i)
		if len(words) < 2 {
			r.skip(u, path, "a line needs an address and a name")
			continue
		}
		r.Refuse(validation.IsValidIP(path, words[0])...)
		for _, name := range words[1:] {
			r.Refuse(validate.Name(path, name, validation.IsDNS1123Subdomain)...)
		}
		if at := slices.IndexFunc(aliases, func(alias corev1.HostAlias) bool { return alias.IP == words[0] }); at >= 0 {
			aliases[at].Hostnames = append(aliases[at].Hostnames, words[1:]...)
		} else {
			aliases = append(aliases, corev1.HostAlias{IP: words[0], Hostnames: words[1:]})
		}
	}
	return aliases
}
