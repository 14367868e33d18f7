package backup

import (
	"bytes"
	"context"
	"errors"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/recovery"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

func newObject(apiVersion, kind, name string, annotations map[string]string) *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetAPIVersion(apiVersion)
	obj.SetKind(kind)
	obj.SetNamespace("team")
	obj.SetName(name)
	obj.SetAnnotations(annotations)
	return obj
}

func backupFile(t testing.TB, objects ...*unstructured.Unstructured) []byte {
	var file bytes.Buffer
	NewWithT(t).Expect((&Backup{Header{Format: Format, FleetID: "ours", Namespace: "system"}, objects}).Write(&file)).To(Succeed())
	return file.Bytes()
}

// restoreTo restores the objects to a fake hub. The fake enforces the API server's size limit for annotations, and rejects any
// object that is named "refused".
func restoreTo(t *testing.T, objects ...*unstructured.Unstructured) (client.Client, Outcome) {
	g := NewWithT(t)
	fleet := &seedbed.Fleet{ObjectMeta: metav1.ObjectMeta{Name: seedbed.FleetName}, Spec: seedbed.FleetSpec{ID: "ours"}, Status: seedbed.FleetStatus{Namespace: "system"}}
	hub := fake.NewClientBuilder().WithScheme(scheme.Scheme).WithObjects(fleet).WithStatusSubresource(&agents.Sandbox{}).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(ctx context.Context, hub client.WithWatch, obj client.Object, options ...client.CreateOption) error {
			if obj.GetName() == "refused" {
				return errors.New("not allowed")
			}
			if err := apivalidation.ValidateAnnotationsSize(obj.GetAnnotations()); err != nil {
				return err
			}
			return hub.Create(ctx, obj, options...)
		},
	}).Build()
	archive, err := Read(bytes.NewReader(backupFile(t, objects...)))
	g.Expect(err).NotTo(HaveOccurred())
	outcome, err := archive.Restore(t.Context(), hub)
	g.Expect(err).NotTo(HaveOccurred())
	return hub, outcome
}

func TestRestoreContinuesAfterObjectFails(t *testing.T) {
	g := NewWithT(t)
	hub, outcome := restoreTo(t, newObject("v1", "ConfigMap", "refused", nil), newObject("v1", "ConfigMap", "fine", nil), newObject("v1", "Secret", "credential", nil))
	g.Expect(outcome.Created).To(BeEquivalentTo(2))
	g.Expect(outcome.Failures).To(ConsistOf(MatchError("ConfigMap team/refused: not allowed")))
	g.Expect(hub.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: "credential"}, &corev1.Secret{})).To(Succeed())
}

func TestWorkloadWithFullAnnotationsIsRestoredWithItsOrigin(t *testing.T) {
	g, note := NewWithT(t), strings.Repeat("x", apivalidation.TotalAnnotationSizeLimitB-10)
	hub, outcome := restoreTo(t, newObject(agents.GroupVersion.String(), agents.SandboxKind, "big", map[string]string{"note": note, seedbed.RestoredAnnotation: "first-uid"}))
	g.Expect(outcome.Failures).To(BeEmpty())
	sandbox := &agents.Sandbox{}
	g.Expect(hub.Get(t.Context(), client.ObjectKey{Namespace: "team", Name: "big"}, sandbox)).To(Succeed())
	g.Expect(sandbox.Annotations["note"]).To(HaveLen(len(note)))
	g.Expect(recovery.Origin(sandbox)).To(Equal("first-uid"))
}
