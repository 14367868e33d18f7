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

// maxEvent is the size at which client-go also gives up on an event.
const maxEvent = 16 << 20

// SandboxWatcher watches the Sandboxes of all namespaces. client-go parses each event six times
// to learn its type and then read it, which was half of a restart. This parses it once.
type SandboxWatcher struct {
	Config     *rest.Config
	HTTPClient *http.Client
	// Selector must be that of the cache.
	Selector labels.Selector
}

// Replace returns an informer's source with this watch, if it is one of Sandboxes, and as it is otherwise.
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
	events := &sandboxEvents{body: body, limit: io.LimitedReader{R: body}}
	events.lines = bufio.NewReader(&events.limit)
	return watch.NewStreamWatcher(events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// sandboxEvents implements watch.Decoder. An API server sends one event a line.
type sandboxEvents struct {
	body  io.Closer
	limit io.LimitedReader
	lines *bufio.Reader
}

func (e *sandboxEvents) Close() { _ = e.body.Close() }

func (e *sandboxEvents) Decode() (watch.EventType, runtime.Object, error) {
	e.limit.N = maxEvent
	line, err := e.lines.ReadBytes('\n')
	if err != nil && e.limit.N == 0 {
		return "", nil, errors.New("it is over 16 MiB")
	} else if err != nil {
		return "", nil, err
	}

	// A Sandbox's own decoder would parse it again, so that is kept for the malformed.
	type plain agents.Sandbox
	what, sandbox, err := decodeEvent[plain](line)
	switch {
	case what == watch.Error:
		return decodeEvent[metav1.Status](line)
	case err != nil:
		return kindless(decodeEvent[agents.Sandbox](line))
	}
	return kindless(what, (*agents.Sandbox)(sandbox), nil)
}

func decodeEvent[T any](line []byte) (watch.EventType, *T, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object T               `json:"object"`
	}
	err := kjson.UnmarshalCaseSensitivePreserveInts(line, &event)
	if err == nil && !slices.Contains([]watch.EventType{watch.Added, watch.Modified, watch.Deleted, watch.Bookmark, watch.Error}, event.Type) {
		err = fmt.Errorf("it has the unknown type %.40q", event.Type)
	}
	return event.Type, &event.Object, err
}

// kindless drops the kind, as client-go's decoder does.
func kindless(what watch.EventType, sandbox *agents.Sandbox, err error) (watch.EventType, runtime.Object, error) {
	sandbox.TypeMeta = metav1.TypeMeta{}
	return what, sandbox, err
}
