// Package snapshot resolves workloads' templates, and keeps each as it was when it was
// admitted, so that editing or deleting a template changes nothing that uses it.
package templates

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/conditions"
	"github.com/seedbed-dev/seedbed/internal/digest"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

var marks = labels.Set{"app.kubernetes.io/part-of": "seedbed", "seedbed.dev/snapshot": "template"}

// Selector matches the ControllerRevisions that are snapshots.
var Selector = labels.SelectorFromSet(marks)

// Store keeps snapshots as ControllerRevisions, whose data cannot change, in the hub's
// own namespace, where tenants cannot reach them.
type Store struct {
	Namespace string
	Client    client.Client
	Live      client.Reader
	Clock     clock.PassiveClock

	used sync.Map // name to time.Time
}

// Revision is one template at one time. The zero value stands for no template.
type Revision struct {
	// Name is a digest of the reference and then one of the content, so equal snapshots are shared.
	Name string
	spec *agents.SandboxTemplateSpec
}

// Resolve returns a copy of w that has inherited its template. That is the snapshot named
// held for as long as w refers to the same template, and otherwise the template as it is now.
func (s *Store) Resolve(ctx context.Context, kind workload.Kind, w workload.Workload, held string) (workload.Workload, Revision, error) {
	resolved := workload.Clone(kind, w)
	heir, ok := resolved.(workload.Templated)
	if !ok || heir.TemplateRef() == nil {
		return resolved, Revision{}, nil
	}
	snapshot, err := s.find(ctx, w.Object().GetNamespace(), heir.TemplateRef(), held)
	if err != nil {
		return nil, Revision{}, err
	}
	heir.Inherit(snapshot.spec)
	return resolved, snapshot, nil
}

func (s *Store) find(ctx context.Context, namespace string, ref *agents.TemplateRef, held string) (Revision, error) {
	prefix := "template-" + digest.Of(ref) + "-"
	same := strings.HasPrefix(held, prefix)
	if same {
		if snapshot, err := s.load(ctx, held); !apierrors.IsNotFound(err) {
			return snapshot, err
		}
	}
	spec, err := LookUp(ctx, s.Live, namespace, ref)
	if err != nil {
		return Revision{}, err
	}
	snapshot := Revision{Name: prefix + digest.Of(spec), spec: spec}
	if same && snapshot.Name != held {
		return Revision{}, &conditions.Cause{Reason: seedbed.ReasonTemplateMissing, Message: fmt.Sprintf(
			"The hub's snapshot of template %s (ControllerRevision %s/%s) was deleted, and the template has changed since: restore either, or change spec.templateRef",
			ref.Name, s.Namespace, held)}
	}
	return snapshot, nil
}

func (s *Store) load(ctx context.Context, name string) (Revision, error) {
	stored, key := &appsv1.ControllerRevision{}, client.ObjectKey{Namespace: s.Namespace, Name: name}
	err := s.Client.Get(ctx, key, stored)
	if apierrors.IsNotFound(err) { // it may be moments old
		err = s.Live.Get(ctx, key, stored)
	}
	if err != nil {
		return Revision{}, err
	}
	snapshot := Revision{Name: name, spec: &agents.SandboxTemplateSpec{}}
	return snapshot, json.Unmarshal(stored.Data.Raw, snapshot.spec)
}

// Keep stores a snapshot, unless it is stored. It must come before the binding that names it.
func (s *Store) Keep(ctx context.Context, snapshot Revision) error {
	if snapshot.Name == "" {
		return nil
	}
	s.Touch(snapshot.Name)
	stored := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: snapshot.Name, Labels: labels.Merge(marks, nil)}}
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(stored), &appsv1.ControllerRevision{}, client.UnsafeDisableDeepCopy); !apierrors.IsNotFound(err) {
		return err
	}
	data, err := json.Marshal(snapshot.spec)
	if err != nil {
		return err
	}
	stored.Data = runtime.RawExtension{Raw: data}
	return client.IgnoreAlreadyExists(s.Client.Create(ctx, stored))
}

// Touch notes that a snapshot is in use.
func (s *Store) Touch(name string) { s.used.Store(name, s.Clock.Now()) }

// Idle returns how long this process has known of a snapshot and seen no use of it.
func (s *Store) Idle(name string) time.Duration {
	since, _ := s.used.LoadOrStore(name, s.Clock.Now())
	return s.Clock.Since(since.(time.Time))
}

// Forget drops a snapshot that is gone.
func (s *Store) Forget(name string) { s.used.Delete(name) }
