package podspecplan

import (
	"cmp"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/seedbed-dev/seedbed/internal/render/podspec"
)

func (r *renderer) addServiceAccounts() {
	if own := r.doc.ServiceAccount; own != nil {
		r.addServiceAccount(r.name, *own, field.NewPath("serviceAccount"))
	}
	for i, extra := range r.doc.KubernetesResources.ServiceAccounts {
		r.addServiceAccount(extra.Name, extra.Account, r.doc.Paths.Resource("serviceAccounts").Index(i))
	}
}

func (r *renderer) addServiceAccount(name string, account podspec.Account, path *field.Path) {
	r.add(path, &corev1.ServiceAccount{ObjectMeta: r.namedMeta(name), AutomountServiceAccountToken: account.AutomountServiceAccountToken})
	for i, role := range account.Roles {
		if role.Name == "" && i > 0 {
			role.Name = name + strconv.Itoa(i)
		}
		role.Name = cmp.Or(role.Name, name)
		r.addRole(name, role, r.doc.Paths.Role(path, i))
	}
}

func (r *renderer) addRole(account string, role podspec.Role, path *field.Path) {
	ref, binding := rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "Role", Name: role.Name}, account
	if role.Global {
		ref.Kind, ref.Name = "ClusterRole", r.namespace+"-"+role.Name
	}
	if ref.Name != account {
		binding += "-" + ref.Name
	}
	subjects := []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: r.namespace, Name: account}}
	if role.Global {
		r.add(path, &rbacv1.ClusterRole{ObjectMeta: r.clusterMeta(podspec.Metadata{Name: ref.Name}), Rules: role.Rules})
		r.add(path, &rbacv1.ClusterRoleBinding{ObjectMeta: r.clusterMeta(podspec.Metadata{Name: binding}), RoleRef: ref, Subjects: subjects})
	} else {
		r.add(path, &rbacv1.Role{ObjectMeta: r.namedMeta(ref.Name), Rules: role.Rules})
		r.add(path, &rbacv1.RoleBinding{ObjectMeta: r.namedMeta(binding), RoleRef: ref, Subjects: subjects})
	}
}
