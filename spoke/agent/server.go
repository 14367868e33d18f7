//go:build linux

package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/agentapi/filesystempb"
	"github.com/seedbed-dev/seedbed/internal/agentapi/processpb"
)

const (
	// maxMessageBytes limits one RPC message, such as a piece of standard input.
	maxMessageBytes = 16 << 20
	// defaultKeepalive is how long a stream may be silent, unless its caller asks for another time.
	defaultKeepalive = 90 * time.Second
	// releaseDelay is how long the agent must be idle before it gives the memory of earlier calls back to the container.
	releaseDelay = 2 * time.Second
)

// agent holds the state that all of the agent's sockets share.
type agent struct {
	accounts *accounts
	// settings holds the latest Init.
	settings atomic.Pointer[agentapi.Init]
	sampler  *sampler
	handler  http.Handler
	release  *time.Timer
}

func newAgent(accounts *accounts, cgroup fs.FS) *agent {
	a := &agent{accounts: accounts, sampler: &sampler{cgroup: cgroup}, release: time.AfterFunc(releaseDelay, releaseMemory)}
	a.settings.Store(&agentapi.Init{})
	mux, processes := http.NewServeMux(), &processService{settings: &a.settings}
	mux.HandleFunc("GET "+agentapi.ActivityPath, processes.serveActivity)
	mux.HandleFunc("GET "+agentapi.NetworkCheckPath+"{proxy}/{check}", checkNetwork)
	mux.HandleFunc("GET "+agentapi.HealthPath, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNoContent) })
	mux.HandleFunc("POST "+agentapi.InitPath, a.initialize)
	mux.HandleFunc("GET "+agentapi.EnvsPath, a.serveEnvs)
	mux.HandleFunc("GET "+agentapi.MetricsPath, a.sampler.serve)
	mux.Handle("GET "+agentapi.FilesPath, a.fileHandler(download))
	mux.Handle("POST "+agentapi.FilesPath, a.fileHandler(upload))
	// Compressing a command's output would cost more time than it saves.
	options := connect.WithHandlerOptions(connect.WithReadMaxBytes(maxMessageBytes), connect.WithCompression("gzip", nil, nil))
	mux.Handle(a.withCaller(processpb.NewProcessHandler(processes, options)))
	mux.Handle(a.withCaller(filesystempb.NewFilesystemHandler(&filesystemService{}, options)))
	a.handler = mux
	return a
}

// releaseMemory collects garbage twice, because the buffers in a sync.Pool outlive one collection.
func releaseMemory() {
	runtime.GC()
	debug.FreeOSMemory()
}

func newServer(handler http.Handler) *http.Server {
	return &http.Server{Handler: handler, MaxHeaderBytes: 64 << 10}
}

// routes returns the handler for callers that need no access token.
func (a *agent) routes() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		defer a.release.Reset(releaseDelay)
		a.handler.ServeHTTP(w, req)
	})
}

// tokenHandler returns the handler for programs inside the Pod, such as E2B's code interpreter.
func (a *agent) tokenHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if !agentapi.IsPublic(req.URL.Path) {
			agentapi.Refuse(w, req, http.StatusNotFound, "the agent has no such route")
		} else if err := agentapi.Authorize(req, a.settings.Load().AccessToken, time.Now()); err != nil {
			agentapi.Refuse(w, req, http.StatusUnauthorized, err.Error())
		} else {
			a.routes().ServeHTTP(w, req)
		}
	})
}

// localHandler returns the handler for the command exec, whose commands run as the container's own user.
func (a *agent) localHandler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		req.SetBasicAuth(a.accounts.own.name, "")
		a.routes().ServeHTTP(w, req)
	})
}

func (a *agent) initialize(w http.ResponseWriter, req *http.Request) {
	settings := &agentapi.Init{}
	if err := json.NewDecoder(http.MaxBytesReader(w, req.Body, maxMessageBytes)).Decode(settings); err != nil {
		agentapi.Refuse(w, req, http.StatusBadRequest, "the body is not valid JSON of an init request")
		return
	}
	a.settings.Store(settings)
	a.sampler.start()
	w.WriteHeader(http.StatusNoContent)
}

func (a *agent) serveEnvs(w http.ResponseWriter, _ *http.Request) {
	envs := map[string]string{}
	maps.Copy(envs, a.settings.Load().EnvVars)
	agentapi.WriteJSON(w, http.StatusOK, envs)
}

// caller is what the headers of an RPC say.
type caller struct {
	*account
	keepalive time.Duration
}

type callerKey struct{}

func callerOf(ctx context.Context) caller { return ctx.Value(callerKey{}).(caller) }

// withCaller adds the caller to the context of a service's calls. Basic authentication only chooses the user, and is no credential.
func (a *agent) withCaller(path string, service http.Handler) (string, http.Handler) {
	return path, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		name, _, _ := req.BasicAuth()
		account, err := a.accounts.find(name)
		if err != nil {
			agentapi.Refuse(w, req, http.StatusUnauthorized, err.Error())
			return
		}
		c := caller{account: account, keepalive: defaultKeepalive}
		if seconds, err := strconv.ParseUint(req.Header.Get("Keepalive-Ping-Interval"), 10, 16); err == nil && seconds > 0 {
			c.keepalive = time.Duration(seconds) * time.Second
		}
		service.ServeHTTP(w, req.WithContext(context.WithValue(req.Context(), callerKey{}, c)))
	})
}

func rpcError(code connect.Code, format string, args ...any) error {
	return connect.NewError(code, fmt.Errorf(format, args...))
}
