package reconciler

import (
	"fmt"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func TestARefusedWriteIsSpacedOut(t *testing.T) {
	g, now, writes := NewWithT(t), time.Unix(1e9, 0), 0
	var refusals WriteBackoff
	try := func(attempt string) (time.Duration, error) {
		return refusals.Try(client.ObjectKey{Name: "box"}, attempt, now, func() error { writes++; return fmt.Errorf("request %d", writes) })
	}
	for range 6000 {
		wait, err := try("first")
		g.Expect(err).To(MatchError(fmt.Sprint("request ", writes)))
		g.Expect(wait).To(And(BeNumerically(">", 0), BeNumerically("<=", MaxBackoff)))
		now = now.Add(10 * time.Millisecond)
	}
	g.Expect(writes).To(Equal(13), "in one minute")

	_, err := try("changed")
	g.Expect(err).To(MatchError("request 14"))
}

func TestStableMessageOmitsValues(t *testing.T) {
	path := field.NewPath("spec")
	for _, cause := range []*field.Error{
		field.Invalid(path, "hunter2: x", "is bad"), field.Invalid(path, map[string]string{"password": "hunter2"}, "is bad"),
		field.Invalid(path, field.OmitValueType{}, `core.EnvVar{Value:"hunter2"}: is bad`), field.Forbidden(path, "is bad\n+ hunter2"),
	} {
		NewWithT(t).Expect(StableMessage(apierrors.NewInvalid(schema.GroupKind{}, "a", field.ErrorList{cause}))).To(MatchRegexp(`^spec: (Invalid value|Forbidden): is bad$`))
	}
}
