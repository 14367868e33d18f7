package workload

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/scheme"
)

// maxEvent is the size at which client-go also gives up on an event.
const maxEvent = 16 << 20

// SandboxWatcher watches the Sandboxes of all namespaces. client-go parses each event six times
// to learn its type and then read it, which was half of a restart. This parses it twice.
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
	events.decoder = json.NewDecoder(&events.limit)
	return watch.NewStreamWatcher(events, apierrors.NewClientErrorReporter(http.StatusInternalServerError, http.MethodGet, "ClientWatchDecoding")), nil
}

// sandboxEvents implements watch.Decoder.
type sandboxEvents struct {
	body    io.Closer
	limit   io.LimitedReader
	decoder *json.Decoder
}

func (e *sandboxEvents) Close() { _ = e.body.Close() }

func (e *sandboxEvents) Decode() (watch.EventType, runtime.Object, error) {
	var event metav1.WatchEvent
	e.limit.N = maxEvent
	if err := e.decoder.Decode(&event); err != nil && e.limit.N == 0 {
		return "", nil, errors.New("it is over 16 MiB")
	} else if err != nil {
		return "", nil, err
	}
	switch what := watch.EventType(event.Type); what {
	case watch.Added, watch.Modified, watch.Deleted, watch.Bookmark:
		sandbox := &agents.Sandbox{}
		err := sandbox.UnmarshalJSON(event.Object.Raw)
		sandbox.TypeMeta = metav1.TypeMeta{} // as from a list
		return what, sandbox, err
	case watch.Error:
		status := &metav1.Status{}
		return what, status, json.Unmarshal(event.Object.Raw, status)
	}
	return "", nil, fmt.Errorf("it has the unknown type %.40q", event.Type)
}
