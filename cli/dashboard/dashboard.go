// Package dashboard serves a read-only web view of the fleet, using the permissions of the user who started it. Pages are
// rendered on the server. Whenever an open page would look different, the server sends it again as a server-sent event.
package dashboard

import (
	"context"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io"
	"net"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

//go:embed assets pages
var files embed.FS

// refreshInterval is the minimum time between two updates of an open page.
const refreshInterval = 500 * time.Millisecond

// Options configures a dashboard.
type Options struct {
	// Config is used for requests to the gateway. Client is used for watches and for probing the hub.
	Config *rest.Config
	Client client.WithWatch
	// Context is the name of the kubeconfig context, which the pages show to identify the hub.
	Context string
	// Namespace limits the workloads and pools that are shown. It is empty for all namespaces.
	Namespace string
	// Token is the secret that every request must carry. Listening on loopback is not enough, because every user of the machine
	// can connect to it.
	Token string
}

type server struct {
	Options
	// read returns the latest known state of the hub.
	read func() *state
}

// Serve serves the dashboard on listener until ctx is cancelled.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	web := &http.Server{Handler: (&server{options, watchHub(ctx, options)}).routes(), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
	mux.Handle("GET /{$}", s.pageHandler("fleet", fleetView))
	mux.Handle("GET /seeds/{name}", s.pageHandler("seed", seedView))
	mux.Handle("GET /pools", s.pageHandler("pools", poolsView))
	mux.Handle("GET /workloads", s.pageHandler("workloads", workloadsView))
	mux.Handle("GET /workloads/{kind}/{namespace}/{name}", s.pageHandler("workload", workloadView))
	mux.Handle("GET /workloads/{kind}/{namespace}/{name}/log", s.withGateway(serveLog))
	mux.Handle("GET /workloads/{kind}/{namespace}/{name}/containers", s.withGateway(serveContainers))
	return requireLoopbackHost(s.requireToken(mux))
}

// requireLoopbackHost rejects requests whose Host header is not a loopback name, and sets security headers. The check prevents
// DNS rebinding, in which another site points its own name at 127.0.0.1.
func requireLoopbackHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if host := (&url.URL{Host: req.Host}).Hostname(); host != "127.0.0.1" && host != "localhost" && host != "::1" {
			http.Error(w, "The dashboard can be opened only at localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, req)
	})
}

// TokenParameter is the query parameter of the dashboard's URL that holds Options.Token.
const TokenParameter = "token"

// requireToken serves only requests that carry the token. It moves the token from the URL into a cookie, so that links which the
// user copies do not contain it.
func (s *server) requireToken(next http.Handler) http.Handler {
	isToken := func(given string) bool {
		return given != "" && subtle.ConstantTimeCompare([]byte(given), []byte(s.Token)) == 1
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// A browser shares cookies between all ports of a host, so each dashboard puts its port in the cookie's name.
		name, query := "seedbed-dashboard-"+(&url.URL{Host: req.Host}).Port(), req.URL.Query()
		cookie, err := req.Cookie(name)
		switch {
		case isToken(query.Get(TokenParameter)):
			http.SetCookie(w, &http.Cookie{Name: name, Value: s.Token, Path: "/", HttpOnly: true, SameSite: http.SameSiteLaxMode})
			query.Del(TokenParameter)
			http.Redirect(w, req, (&url.URL{Path: path.Clean(req.URL.Path), RawQuery: query.Encode()}).String(), http.StatusSeeOther)
		case err == nil && isToken(cookie.Value):
			next.ServeHTTP(w, req)
		default:
			http.Error(w, `Open the full URL that "seedbed dashboard" printed, including its token.`, http.StatusUnauthorized)
		}
	})
}

// pageData is the input of a page template.
type pageData struct {
	*state
	Options
	Section string
	View    any
}

// pageHandler serves the named page as HTML, or as a stream of updates if the browser asks for an event stream.
func (s *server) pageHandler(name string, view func(*state, *http.Request) any) http.HandlerFunc {
	templates := template.Must(template.New("").Funcs(templateFuncs).ParseFS(files, "pages/layout.html", "pages/parts.html", "pages/"+name+".html"))
	render := func(part string, req *http.Request) (string, error) {
		var html strings.Builder
		current := s.read().forDisplay()
		err := templates.ExecuteTemplate(&html, part, pageData{current, s.Options, name, view(current, req)})
		return html.String(), err
	}
	return func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Accept") == "text/event-stream" {
			streamUpdates(w, req, func() (string, error) { return render("main", req) })
		} else if html, err := render("layout", req); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			_, _ = io.WriteString(w, html)
		}
	}
}

// streamUpdates sends the rendered page as a server-sent event whenever it has changed.
func streamUpdates(w http.ResponseWriter, req *http.Request, render func() (string, error)) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last string
	// The error is ignored, because the browser notices that the stream has ended.
	_ = wait.PollUntilContextCancel(req.Context(), refreshInterval, true, func(context.Context) (bool, error) {
		html, err := render()
		if err != nil || html == last {
			return false, err
		}
		last = html
		data, _ := json.Marshal(html) // Encoding a string cannot fail.
		_, err = fmt.Fprintf(w, "retry: 1000\ndata: %s\n\n", data)
		return false, errors.Join(err, http.NewResponseController(w).Flush())
	})
}
