// Package templates resolves the templates of workloads. It stores each template as it was when the workload was admitted, as a
// template revision, so that editing or deleting a template does not affect existing workloads. controllers/hub/gc deletes the
// revisions that are no longer used.
package templates

import (
	"context"
	"encoding/json"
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

var revisionLabels = labels.Set{"app.kubernetes.io/part-of": "seedbed", "seedbed.dev/snapshot": "template"}

// Selector matches the ControllerRevisions that are template revisions.
var Selector = labels.SelectorFromSet(revisionLabels)

// Store keeps template revisions as ControllerRevisions, whose data is immutable. They are in the hub's own namespace,
// which tenants cannot access.
type Store struct {
	Namespace string
	Client    client.Client
	Live      client.Reader
	Clock     clock.PassiveClock

	lastUsed sync.Map // This maps the name of a revision to a time.Time.
}

// Revision is one template at one time. The zero value stands for no template.
type Revision struct {
	// Name consists of a digest of the templateRef and a digest of the content, so workloads with equal templates share a revision.
	Name string
	spec *agents.SandboxTemplateSpec
}

// Resolve returns a deep copy of w with its template merged in. It uses the revision named admitted as long as w refers to the
// same template, and otherwise the template's current content.
func (s *Store) Resolve(ctx context.Context, kind workload.Kind, w workload.Workload, admitted string) (workload.Workload, Revision, error) {
	resolved := workload.Clone(kind, w)
	templated, ok := resolved.(workload.Templated)
	if !ok || templated.TemplateRef() == nil {
		return resolved, Revision{}, nil
	}
	revision, err := s.find(ctx, w.Object().GetNamespace(), templated.TemplateRef(), admitted)
	if err != nil {
		return nil, Revision{}, err
	}
	templated.InlineTemplate(revision.spec)
	return resolved, revision, nil
}

func (s *Store) find(ctx context.Context, namespace string, ref *agents.TemplateRef, admitted string) (Revision, error) {
	prefix := "template-" + digest.Of(ref) + "-"
	sameRef := strings.HasPrefix(admitted, prefix)
	if sameRef {
		if revision, err := s.load(ctx, admitted); !apierrors.IsNotFound(err) {
			return revision, err
		}
	}
	spec, err := LookUp(ctx, s.Live, namespace, ref)
	if err != nil {
		return Revision{}, err
	}
	revision := Revision{Name: prefix + digest.Of(spec), spec: spec}
	if sameRef && revision.Name != admitted {
		return Revision{}, conditions.Errorf(seedbed.ReasonTemplateMissing,
			"The hub's revision of template %s (ControllerRevision %s/%s) was deleted, and the template has changed since: restore the revision or the template, or change spec.templateRef",
			ref.Name, s.Namespace, admitted)
	}
	return revision, nil
}

func (s *Store) load(ctx context.Context, name string) (Revision, error) {
	stored, key := &appsv1.ControllerRevision{}, client.ObjectKey{Namespace: s.Namespace, Name: name}
	err := s.Client.Get(ctx, key, stored)
	if apierrors.IsNotFound(err) { // The revision may be too new for the cache.
		err = s.Live.Get(ctx, key, stored)
	}
	if err != nil {
		return Revision{}, err
	}
	revision := Revision{Name: name, spec: &agents.SandboxTemplateSpec{}}
	return revision, json.Unmarshal(stored.Data.Raw, revision.spec)
}

// Save stores a revision, unless it exists. Call it before writing a binding that names the revision.
func (s *Store) Save(ctx context.Context, revision Revision) error {
	if revision.Name == "" {
		return nil
	}
	s.MarkUsed(revision.Name)
	stored := &appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: revision.Name, Labels: labels.Merge(revisionLabels, nil)}}
	if err := s.Client.Get(ctx, client.ObjectKeyFromObject(stored), &appsv1.ControllerRevision{}, client.UnsafeDisableDeepCopy); !apierrors.IsNotFound(err) {
		return err
	}
	data, err := json.Marshal(revision.spec)
	if err != nil {
		return err
	}
	stored.Data = runtime.RawExtension{Raw: data}
	return client.IgnoreAlreadyExists(s.Client.Create(ctx, stored))
}

// MarkUsed records that a revision is in use.
func (s *Store) MarkUsed(name string) { s.lastUsed.Store(name, s.Clock.Now()) }

// UnusedFor returns the time since this process last saw a revision in use, or else since it first saw the revision.
func (s *Store) UnusedFor(name string) time.Duration {
	since, _ := s.lastUsed.LoadOrStore(name, s.Clock.Now())
	return s.Clock.Since(since.(time.Time))
}

// Forget drops the record of a deleted revision.
func (s *Store) Forget(name string) { s.lastUsed.Delete(name) }
