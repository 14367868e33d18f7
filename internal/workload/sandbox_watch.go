package workload

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	kjson "sigs.k8s.io/json"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

// maxEventBytes is the largest watch event that is accepted. client-go has the same limit.
const maxEventBytes = 16 << 20

// SandboxWatcher watches the Sandboxes of all namespaces, and parses each event once. client-go parses each event several times,
// to find its type and then decode it, and a restart reads every Sandbox as an event. BenchmarkWatch compares the two.
type SandboxWatcher struct {
	Config     *rest.Config
	HTTPClient *http.Client
	// Selector must be the label selector of the cache.
	Selector labels.Selector
}

// Replace returns a ListerWatcher that lists through source and watches through w, if example is a Sandbox. For any other kind it
// returns source.
func (w SandboxWatcher) Replace(source toolscache.ListerWatcher, example runtime.Object) toolscache.ListerWatcher {
	if _, ok := example.(*agents.Sandbox); !ok {
		return source
	}
	return &toolscache.ListWatch{ListWithContextFunc: toolscache.ToListerWithContext(source).ListWithContext, WatchFuncWithContext: w.open}
}

func (w SandboxWatcher) open(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	api, err := apiutil.RESTClientForGVK(agents.GroupVersion.WithKind(agents.SandboxKind), false, false, w.Config, serializer.NewCodecFactory(scheme.Scheme), w.HTTPClient)
	if err != nil {
		return nil, err
	}
	options.Watch, options.LabelSelector = true, w.Selector.String()
	body, err := api.Get().Resource(Sandboxes.Resource()).SpecificallyVersionedParams(&options, metav1.ParameterCodec, metav1.SchemeGroupVersion).Stream(ctx)
	if err != nil {
		return nil, err
	}
	decoder := &sandboxDecoder{body: body, limit: io.LimitedReader{R: body}}
	decoder.lines = bufio.NewReader(&decoder.limit)
	return watch.NewStreamWatcher(decoder, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// sandboxDecoder implements watch.Decoder. It relies on the API server sending one event on each line.
type sandboxDecoder struct {
	body  io.Closer
	limit io.LimitedReader
	lines *bufio.Reader
}

func (e *sandboxDecoder) Close() { _ = e.body.Close() }

func (e *sandboxDecoder) Decode() (watch.EventType, runtime.Object, error) {
	e.limit.N = maxEventBytes
	line, err := e.lines.ReadBytes('\n')
	if err != nil && e.limit.N == 0 {
		return "", nil, errors.New("the event is over 16 MiB")
	} else if err != nil {
		return "", nil, err
	}

	// The type plain lacks Sandbox's UnmarshalJSON, which would parse the event again. That method is used only for a malformed
	// Sandbox.
	type plain agents.Sandbox
	eventType, sandbox, err := decodeEvent[plain](line)
	switch {
	case eventType == watch.Error:
		return decodeEvent[metav1.Status](line)
	case err != nil:
		return withoutTypeMeta(decodeEvent[agents.Sandbox](line))
	}
	return withoutTypeMeta(eventType, (*agents.Sandbox)(sandbox), nil)
}

func decodeEvent[T any](line []byte) (watch.EventType, *T, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object T               `json:"object"`
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(line, &event)
	if err == nil && !slices.Contains([]watch.EventType{watch.Added, watch.Modified, watch.Deleted, watch.Bookmark, watch.Error}, event.Type) {
		err = fmt.Errorf("the event has the unknown type %.40q", event.Type)
	}
	return event.Type, &event.Object, err
}

// withoutTypeMeta clears the kind and the API version of a decoded Sandbox, as client-go's decoder does.
func withoutTypeMeta(eventType watch.EventType, sandbox *agents.Sandbox, err error) (watch.EventType, runtime.Object, error) {
	sandbox.TypeMeta = metav1.TypeMeta{}
	return eventType, sandbox, err
}
