package edge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	kjson "sigs.k8s.io/json"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/hub/edge/keyring"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/apikey"
)

const (
	keyHeader = "X-API-Key"
	// keyIndex indexes APIKeys by apikey.IndexOf.
	keyIndex = "key"
	// newKeyWait is how long the cache may take to show a key that has just been created.
	newKeyWait = 250 * time.Millisecond
	// callTimeout is how long a call may take. The SDKs give up after a minute, and the caller should learn the cause before that.
	callTimeout = 50 * time.Second
)

// call is one request to the control API, with a valid key.
type call struct {
	edge *Edge
	keys *keyring.Keyring
	req  *http.Request
	// header is that of the answer.
	header http.Header
	// namespace is that of the API key.
	namespace string
}

// answer is the result of a call. body is nil for a status that has none.
type answer struct {
	status int
	body   any
}

// noContent is the answer to a call that only changes something.
var noContent = answer{status: http.StatusNoContent}

type operation func(*call, context.Context) (answer, error)

// servedRoutes has the routes of E2B's control API that the edge serves. refusedRoutes has the others.
var servedRoutes = map[string]operation{
	"POST /sandboxes":                 (*call).createV1,
	"POST /v2/sandboxes":              (*call).createV2,
	"GET /sandboxes":                  (*call).listV1,
	"GET /v2/sandboxes":               (*call).listV2,
	"GET /sandboxes/{id}":             (*call).describe,
	"DELETE /sandboxes/{id}":          (*call).kill,
	"POST /sandboxes/{id}/connect":    (*call).connect,
	"POST /v2/sandboxes/{id}/connect": (*call).connect,
	"POST /sandboxes/{id}/resume":     (*call).resume,
	"POST /sandboxes/{id}/pause":      (*call).pause,
	"POST /sandboxes/{id}/timeout":    (*call).setTimeout,
	"POST /sandboxes/{id}/refreshes":  (*call).refresh,
	"PUT /sandboxes/{id}/network":     (*call).updateNetwork,
	"GET /sandboxes/{id}/metrics":     (*call).metrics,
}

func (e *Edge) controlRoutes() http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range servedRoutes {
		mux.Handle(pattern, e.withKey(pattern, serve))
	}
	for _, refused := range refusedRoutes {
		for _, pattern := range refused.patterns {
			mux.Handle(pattern, e.withKey("refused", func(*call, context.Context) (answer, error) { return answer{}, badRequest("%s", refused.message) }))
		}
	}
	mux.HandleFunc("GET /health", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc(agentapi.FilesPath, func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, badRequest("The request names no sandbox. A signed URL that was made with E2B_SANDBOX_URL lacks the sandbox's host name: send the headers %s and %s with it, "+
			"or use sandbox.getHost(%d) as its host", idHeader, portHeader, agentapi.Port))
	})
	mux.HandleFunc("/", func(w http.ResponseWriter, req *http.Request) {
		writeError(w, failure(http.StatusNotFound, "The edge has no route %.20s %.200s", req.Method, req.URL.Path))
	})
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		allowAnyOrigin(w.Header())
		mux.ServeHTTP(w, req)
	})
}

// withKey returns the handler that serves an operation to the holders of API keys.
func (e *Edge) withKey(route string, serve operation) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		began := e.clock.Now()
		ctx, cancel := context.WithTimeout(req.Context(), callTimeout)
		defer cancel()
		key, err := e.authenticate(ctx, req.Header.Get(keyHeader))
		if err != nil {
			writeError(w, explain(err))
			return
		}
		req.Body = http.MaxBytesReader(w, req.Body, maxBodyBytes)
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(callTimeout + readTimeout)) // Both HTTP/1.1 and HTTP/2 support it.
		var result answer
		if err = e.rates.checkCall(key, e.options.KeyRate, began); err == nil {
			result, err = serve(&call{edge: e, keys: e.keys.Load(), req: req, header: w.Header(), namespace: key.Namespace}, ctx)
		}
		w.Header().Set("Cache-Control", "no-store")
		switch {
		case err != nil:
			explained := explain(err)
			result.status = explained.Code
			writeError(w, explained)
		case result.body == nil:
			w.WriteHeader(result.status)
		default:
			agentapi.WriteJSON(w, result.status, result.body)
		}
		e.options.ObserveCall(route, result.status, e.clock.Since(began))
	}
}

// authenticate never asks the API server, because anyone can call it.
func (e *Edge) authenticate(ctx context.Context, key string) (*seedbed.APIKey, error) {
	index, found := apikey.IndexFor(key), &seedbed.APIKeyList{}
	if index != "" {
		_ = wait.PollUntilContextTimeout(ctx, newKeyWait/10, newKeyWait, true, func(ctx context.Context) (bool, error) {
			err := e.hub.List(ctx, found, client.MatchingFields{keyIndex: index}, client.UnsafeDisableDeepCopy)
			return len(found.Items) > 0, err
		})
	}
	// A finalizer must not keep a revoked key alive.
	if i := slices.IndexFunc(found.Items, func(obj seedbed.APIKey) bool { return obj.DeletionTimestamp == nil }); i >= 0 {
		return &found.Items[i], nil
	}
	return nil, failure(http.StatusUnauthorized, `The header %s holds no valid API key: "seedbed key create" makes one`, keyHeader)
}

// readBody decodes the call's body. An empty body counts as {}. A field that the type lacks is an error, because the edge
// would otherwise ignore a setting.
func readBody[T any](c *call) (request T, err error) {
	body, err := io.ReadAll(c.req.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return request, failure(http.StatusRequestEntityTooLarge, "The body may have at most %d MiB", maxBodyBytes>>20)
	} else if err != nil {
		return request, badRequest("The body could not be read")
	}
	if len(bytes.TrimSpace(body)) == 0 {
		return request, nil
	}
	unknown, err := kjson.UnmarshalStrict(body, &request, kjson.DisallowUnknownFields)
	if mistyped, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && mistyped.Field != "" {
		return request, badRequest("The field %s cannot hold a JSON %s", mistyped.Field, mistyped.Value)
	} else if err != nil {
		return request, badRequest("The body is not a valid JSON object: %v", err)
	} else if len(unknown) > 0 {
		return request, badRequest("The body has an %v, which Seedbed would not honour", unknown[0])
	}
	return request, nil
}

// allowAnyOrigin lets an SDK in a browser read an answer. That is safe, because no cookie authorizes a call.
func allowAnyOrigin(header http.Header) {
	header.Set("Access-Control-Allow-Origin", "*")
	header.Set("Access-Control-Expose-Headers", "*")
}

// answerPreflight reports whether the request was a browser's preflight. Those carry neither keys nor tokens.
func answerPreflight(w http.ResponseWriter, req *http.Request) bool {
	if req.Method != http.MethodOptions || req.Header.Get("Access-Control-Request-Method") == "" {
		return false
	}
	allowAnyOrigin(w.Header())
	w.Header().Set("Access-Control-Allow-Methods", "*")
	w.Header().Set("Access-Control-Allow-Headers", "*, Authorization") // The wildcard does not cover that header.
	w.Header().Set("Access-Control-Max-Age", "7200")
	w.WriteHeader(http.StatusNoContent)
	return true
}
