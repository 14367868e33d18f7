package refsync

import (
	"testing"

	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

func TestTheCacheHoldsNoSecretData(t *testing.T) {
	g := NewWithT(t)
	secret := newCachedObject(reference.Secret)
	g.Expect(secret).To(BeAssignableToTypeOf(&metav1.PartialObjectMetadata{}))
	secret.SetName("login")
	secret.SetAnnotations(map[string]string{"kubectl.kubernetes.io/last-applied-configuration": "password"})
	g.Expect(stripMetadata(secret)).To(HaveField("ObjectMeta", metav1.ObjectMeta{Name: "login"}))
}
