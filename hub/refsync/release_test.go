package refsync

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/transport"
	"github.com/seedbed-dev/seedbed/internal/workload"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
	"github.com/seedbed-dev/seedbed/internal/workload/reference"
)

var secret = seedbed.Reference{Kind: reference.Secret, Name: "key"}

// fleet fakes the hub's cache and one spoke that has every Secret. It counts the lists and records the deletions of the Syncer.
type fleet struct {
	transport.Transport
	*Syncer
	hub       client.Client
	copies    map[workload.Kind][]workload.Workload
	lists     int
	retracted []string
}

func newFleet() *fleet {
	f, builder := &fleet{copies: map[workload.Kind][]workload.Workload{}}, fake.NewClientBuilder().WithScheme(scheme.Scheme)
	for _, kind := range workload.Kinds() {
		builder.WithIndex(kind.New().Object(), workload.IndexName, workload.IndexKeys(kind))
	}
	f.hub = builder.WithInterceptorFuncs(interceptor.Funcs{List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
		f.lists++
		return c.List(ctx, list, options...)
	}}).Build()
	f.Syncer = newSyncer(f, "seedbed-system", clocktesting.NewFakePassiveClock(time.Now()))
	f.versions, f.live, f.workloads = f.hub, f.hub, f.hub
	return f
}

func (f *fleet) List(_ context.Context, ref transport.Ref) ([]workload.Workload, error) {
	f.lists++
	return f.copies[ref.Kind], nil
}

func (f *fleet) GetByName(_ context.Context, ref transport.Ref) (workload.Workload, error) {
	if at := slices.IndexFunc(f.copies[ref.Kind], func(c workload.Workload) bool { return c.Object().GetName() == ref.Key.Name }); at >= 0 {
		return f.copies[ref.Kind][at], nil
	}
	return nil, nil
}

func (f *fleet) SyncReference(_ context.Context, _ transport.Ref, _ seedbed.Reference, source func() (client.Object, error)) (transport.ReferenceState, error) {
	_, err := source()
	return transport.ReferenceSynced, err
}

func (f *fleet) DeleteReference(_ context.Context, _ transport.Ref, name seedbed.Reference) error {
	f.retracted = append(f.retracted, name.Name)
	return nil
}

// using returns a bound workload that refers to an object.
func using(kind workload.Kind, name string, object seedbed.Reference) (workload.Workload, transport.Ref) {
	w, b := kind.New(), binding.New("east", "default")
	w.Object().SetNamespace("team")
	w.Object().SetName(name)
	b.References = []seedbed.Reference{object}
	b.Attach(w.Object())
	w.Object().SetFinalizers(nil)
	return w, transport.Ref{Kind: kind, Key: client.ObjectKeyFromObject(w.Object()), Binding: b}
}

func TestAnOrphanOfAnyKindKeepsWhatItUses(t *testing.T) {
	for _, leaving := range workload.Kinds() {
		for _, orphaned := range workload.Kinds() {
			g, f := NewWithT(t), newFleet()
			orphan, _ := using(orphaned, "orphan", secret)
			f.copies[orphaned] = []workload.Workload{orphan}
			_, last := using(leaving, "last", secret)
			g.Expect(f.Release(t.Context(), last, last.Binding.AllReferences())).To(Succeed())
			g.Expect(f.retracted).To(BeEmpty(), "releasing a %s deleted the Secret of an orphaned %s", leaving.Name(), orphaned.Name())

			f.copies[orphaned] = nil
			g.Expect(f.Release(t.Context(), last, last.Binding.AllReferences())).To(Succeed())
			g.Expect(f.retracted).To(ConsistOf(secret.Name))
		}
	}
}

func TestDeletingManyUsersOfASecretListsThemOnlyAFewTimes(t *testing.T) {
	const users = 200
	for _, atOnce := range []bool{false, true} {
		g, f := NewWithT(t), newFleet()
		var objects []client.Object
		var refs []transport.Ref
		for i := range users {
			w, ref := using(workload.Sandboxes, fmt.Sprintf("box-%03d", i), secret)
			objects, refs = append(objects, w.Object()), append(refs, ref)
			if !atOnce {
				g.Expect(f.hub.Create(t.Context(), w.Object())).To(Succeed())
			}
		}
		for i, ref := range refs {
			g.Expect(atOnce || len(f.retracted) == 0).To(BeTrue(), "the Secret was deleted while it had %d users", users-i)
			g.Expect(client.IgnoreNotFound(f.hub.Delete(t.Context(), objects[i]))).To(Succeed())
			g.Expect(f.Release(t.Context(), ref, ref.Binding.AllReferences())).To(Succeed())
		}
		g.Expect(f.retracted).To(HaveLen(1))
		g.Expect(f.lists).To(BeNumerically("<", users/4))

		// A new user causes the Secret to be sent again, and then to be deleted again.
		g.Expect(f.hub.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: secret.Name}})).To(Succeed())
		g.Expect(f.Prepare(t.Context(), refs[0], nil)).To(Succeed())
		g.Expect(f.Release(t.Context(), refs[0], refs[0].Binding.AllReferences())).To(Succeed())
		g.Expect(f.retracted).To(HaveLen(2))
	}
}

func TestASecretMissingOnTheHubIsDeletedOnTheSpokeUnlessItMayStillBeRestored(t *testing.T) {
	for name, c := range map[string]struct {
		restored, recovered, orphan, stays bool
	}{
		"deleted while the hub was down":   {},
		"not restored yet":                 {restored: true, stays: true},
		"restored, and then deleted":       {restored: true, recovered: true},
		"used by a copy that is an orphan": {orphan: true, stays: true},
	} {
		t.Run(name, func(t *testing.T) {
			g, f := NewWithT(t), newFleet()
			old, ref := using(workload.Erdas, "old", secret)
			ref.Binding.Restored = c.restored
			if c.recovered {
				back := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: secret.Name}}
				g.Expect(f.hub.Create(t.Context(), back)).To(Succeed())
				var err error
				ref.Binding.Recovered, err = f.Recovered(t.Context(), "team", ref.Binding)
				g.Expect(err).NotTo(HaveOccurred())
				g.Expect(f.hub.Delete(t.Context(), back)).To(Succeed())
			}
			ref.Binding.Attach(old.Object())
			f.copies[workload.Erdas] = []workload.Workload{old}
			if !c.orphan {
				g.Expect(f.hub.Create(t.Context(), old.Object())).To(Succeed())
			}
			_, newcomer := using(workload.Sandboxes, "new", seedbed.Reference{Kind: secret.Kind, Name: secret.Name, Optional: true})
			g.Expect(f.Prepare(t.Context(), newcomer, nil)).To(Succeed())
			stays := len(f.retracted) == 0
			g.Expect(stays).To(Equal(c.stays))
		})
	}
}

func TestAFingerprintChangesWithDataButNotWithMetadata(t *testing.T) {
	g, f := NewWithT(t), newFleet()
	stored := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: secret.Name}, Data: map[string][]byte{"key": []byte("first")}}
	g.Expect(f.Fingerprint(t.Context(), "team", secret)).To(BeEmpty())
	g.Expect(f.hub.Create(t.Context(), stored)).To(Succeed())
	first, _ := f.Fingerprint(t.Context(), "team", secret)
	g.Expect(first).NotTo(BeEmpty())
	stored.Labels = map[string]string{"refreshed": "now"}
	g.Expect(f.hub.Update(t.Context(), stored)).To(Succeed())
	g.Expect(f.Fingerprint(t.Context(), "team", secret)).To(Equal(first))
	stored.Data["key"] = []byte("second")
	g.Expect(f.hub.Update(t.Context(), stored)).To(Succeed())
	g.Expect(f.Fingerprint(t.Context(), "team", secret)).NotTo(Equal(first))
}
