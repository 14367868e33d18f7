package workload

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/testing/sandboxtest"
	"github.com/seedbed-dev/seedbed/internal/workload/binding"
)

// watchOf starts a test server with the given handler, watches it, and returns all the events up to the end of the watch.
func watchOf(t *testing.T, serve http.HandlerFunc) (events []watch.Event, err error) {
	server := httptest.NewServer(serve)
	defer server.Close()
	watcher := SandboxWatcher{Config: &rest.Config{Host: server.URL}, HTTPClient: server.Client(), Selector: labels.SelectorFromSet(labels.Set{"fleet": "a"})}
	source := toolscache.ToWatcherWithContext(watcher.Replace(&toolscache.ListWatch{}, &agents.Sandbox{}))
	stream, err := source.WatchWithContext(t.Context(), metav1.ListOptions{ResourceVersion: "7", AllowWatchBookmarks: true})
	if err != nil {
		return nil, err
	}
	for event := range stream.ResultChan() {
		events = append(events, event)
	}
	return events, nil
}

func sending(lines ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, strings.Join(lines, "\n")+"\n") }
}

func eventOfSize(size int) string {
	return `{"type":"ADDED","object":{"metadata":{"name":"` + strings.Repeat("x", size) + `"}}}`
}

func TestWatchUsesTheCacheSelector(t *testing.T) {
	g := NewWithT(t)
	asked := make(chan *url.URL, 1)
	g.Expect(watchOf(t, func(_ http.ResponseWriter, r *http.Request) { asked <- r.URL })).To(BeEmpty())
	g.Expect((<-asked).String()).To(Equal("/apis/agents.kruise.io/v1alpha1/sandboxes?allowWatchBookmarks=true&labelSelector=fleet%3Da&resourceVersion=7&watch=true"))
}

func TestReplaceIgnoresOtherKinds(t *testing.T) {
	source := &toolscache.ListWatch{}
	NewWithT(t).Expect(SandboxWatcher{}.Replace(source, &corev1.Namespace{})).To(BeIdenticalTo(source))
}

func TestWatchContinuesAfterAMalformedSandbox(t *testing.T) {
	NewWithT(t).Expect(watchOf(t, sending(
		`{"type":"ADDED","object":{"kind":"Sandbox","metadata":{"name":"a"},"spec":{"paused":true}}}`,
		`{"type":"MODIFIED","object":{"metadata":{"name":"a"},"spec":{"shutdownTime":"soon"}}}`,
		`{"object":{"metadata":{"name":"a"}},"type":"DELETED"}`,
		`{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"9"}}}`,
	))).To(HaveExactElements(
		watch.Event{Type: watch.Added, Object: &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Spec: agents.SandboxSpec{Paused: true}}},
		And(HaveField("Type", watch.Modified), HaveField("Object.Unreadable.Spec", ContainSubstring("soon"))),
		watch.Event{Type: watch.Deleted, Object: &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Name: "a"}}},
		watch.Event{Type: watch.Bookmark, Object: &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{ResourceVersion: "9"}}},
	))
}

func TestWatchErrorNamesTheCause(t *testing.T) {
	for cause, line := range map[string]string{
		"over 16 MiB":       eventOfSize(maxEventBytes),
		"unknown type":      `{"type":"MOVED","object":{}}`,
		"invalid character": "<html>",
	} {
		events, err := watchOf(t, sending(line))
		g := NewWithT(t)
		g.Expect(events, err).To(HaveExactElements(HaveField("Type", watch.Error)))
		g.Expect(apierrors.FromObject(events[0].Object)).To(MatchError(ContainSubstring(cause)))
	}
}

func TestTruncatedEventIsDropped(t *testing.T) {
	NewWithT(t).Expect(watchOf(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, eventOfSize(1)+"\n"+eventOfSize(1)[:20])
	})).To(HaveExactElements(HaveField("Type", watch.Added)))
}

func TestSizeLimitAppliesToEachEvent(t *testing.T) {
	large := eventOfSize(maxEventBytes / 2)
	NewWithT(t).Expect(watchOf(t, sending(large, large, large))).To(And(HaveLen(3), HaveEach(HaveField("Type", watch.Added))))
}

// An informer uses these errors to decide whether to list again, to back off, or to report a missing permission.
func TestWatchPreservesServerErrors(t *testing.T) {
	g := NewWithT(t)
	events, err := watchOf(t, sending(`{"object":{"kind":"Status","status":"Failure","reason":"Expired","code":410},"type":"ERROR"}`))
	g.Expect(events, err).To(HaveLen(1))
	g.Expect(apierrors.FromObject(events[0].Object)).To(MatchError(apierrors.IsResourceExpired, "IsResourceExpired"))

	g.Expect(watchOf(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusForbidden)
		_, _ = io.WriteString(w, `{"apiVersion":"v1","kind":"Status","status":"Failure","reason":"Forbidden","message":"no right","code":403}`)
	})).Error().To(And(MatchError("no right"), MatchError(apierrors.IsForbidden, "IsForbidden")))
}

// BenchmarkWatch reads 1,000 Sandboxes from a watch, as a hub does when it starts.
func BenchmarkWatch(b *testing.B) {
	sandbox := sandboxtest.New("box")
	sandbox.SetGroupVersionKind(agents.GroupVersion.WithKind(agents.SandboxKind))
	binding.New("east", "default").Attach(sandbox)
	sandbox.Status.Conditions = slices.Repeat([]metav1.Condition{{Type: "Ready", Status: "True", Reason: "Running", LastTransitionTime: metav1.Now()}}, 3)
	event, err := json.Marshal(metav1.WatchEvent{Type: "ADDED", Object: runtime.RawExtension{Object: sandbox}})
	g := NewWithT(b)
	g.Expect(err).NotTo(HaveOccurred())
	const events = 1000
	send := sending(slices.Repeat([]string{string(event)}, events)...)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		send(w, r)
	}))
	defer server.Close()
	config := &rest.Config{Host: server.URL, QPS: -1}
	api, err := apiutil.RESTClientForGVK(sandbox.GroupVersionKind(), false, false, config, serializer.NewCodecFactory(scheme.Scheme), server.Client())
	g.Expect(err).NotTo(HaveOccurred())

	for name, open := range map[string]toolscache.WatchFuncWithContext{
		"SandboxWatcher": SandboxWatcher{Config: config, HTTPClient: server.Client(), Selector: labels.Everything()}.open,
		"client-go":      toolscache.NewListWatchFromClient(api, Sandboxes.Resource(), "", fields.Everything()).WatchWithContext,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				stream, err := open(b.Context(), metav1.ListOptions{})
				NewWithT(b).Expect(err).NotTo(HaveOccurred())
				added := 0
				for (<-stream.ResultChan()).Type == watch.Added {
					added++
				}
				NewWithT(b).Expect(added).To(Equal(events))
			}
		})
	}
}
