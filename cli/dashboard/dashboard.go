// Package dashboard serves a read-only view of the fleet, with its caller's own rights. Pages
// are rendered here, and an open one is sent again whenever it would differ.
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

// frame is the least time between two versions of a page.
const frame = 500 * time.Millisecond

// Options configures a dashboard.
type Options struct {
	// Config is for single calls, and Client for watches.
	Config *rest.Config
	Client client.WithWatch
	// Context names the hub for people.
	Context string
	// Namespace is that of the workloads to show, or empty for all.
	Namespace string
	// Token is the secret that a visitor must bring. Loopback alone would let in every user of the machine.
	Token string
}

type server struct {
	Options
	// read returns what is known now.
	read func() *state
}

// Serve serves until ctx ends.
func Serve(ctx context.Context, listener net.Listener, options Options) error {
	web := &http.Server{Handler: (&server{options, watch(ctx, options)}).routes(), ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	defer context.AfterFunc(ctx, func() { _ = web.Close() })()
	if err := web.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /assets/{file}", http.FileServerFS(files))
	mux.Handle("GET /{$}", s.page("fleet", fleetView))
	mux.Handle("GET /seeds/{name}", s.page("seed", seedView))
	mux.Handle("GET /pools", s.page("pools", poolsView))
	mux.Handle("GET /workloads", s.page("workloads", workloadsView))
	mux.Handle("GET /workloads/{kind}/{namespace}/{name}", s.page("workload", workloadView))
	mux.Handle("GET /workloads/{kind}/{namespace}/{name}/log", s.through(serveLog))
	mux.Handle("GET /workloads/{kind}/{namespace}/{name}/containers", s.through(serveContainers))
	return guard(s.login(mux))
}

// guard keeps out other sites, which can make a name of theirs lead to loopback.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if host := (&url.URL{Host: req.Host}).Hostname(); host != "127.0.0.1" && host != "localhost" && host != "::1" {
			http.Error(w, "The dashboard answers only as localhost or 127.0.0.1.", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		next.ServeHTTP(w, req)
	})
}

// TokenParameter is the part of the dashboard's address that holds Options.Token.
const TokenParameter = "token"

// login lets in those who have the token. It moves the token from the address into a cookie, which keeps it out of links that are copied.
func (s *server) login(next http.Handler) http.Handler {
	isToken := func(given string) bool {
		return given != "" && subtle.ConstantTimeCompare([]byte(given), []byte(s.Token)) == 1
	}
	return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		// A browser shares cookies between the ports of one host, so each dashboard names its own by its port.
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
			http.Error(w, `Open the address that "seedbed dashboard" printed, with its token.`, http.StatusUnauthorized)
		}
	})
}

// page is what a template is given.
type page struct {
	*state
	Options
	Section string
	View    any
}

func (s *server) page(name string, view func(*state, *http.Request) any) http.HandlerFunc {
	templates := template.Must(template.New("").Funcs(helpers).ParseFS(files, "pages/layout.html", "pages/parts.html", "pages/"+name+".html"))
	render := func(part string, req *http.Request) (string, error) {
		var html strings.Builder
		now := s.read().shown()
		err := templates.ExecuteTemplate(&html, part, page{now, s.Options, name, view(now, req)})
		return html.String(), err
	}
	return func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Accept") == "text/event-stream" {
			stream(w, req, func() (string, error) { return render("main", req) })
		} else if html, err := render("layout", req); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		} else {
			_, _ = io.WriteString(w, html)
		}
	}
}

func stream(w http.ResponseWriter, req *http.Request, render func() (string, error)) {
	w.Header().Set("Content-Type", "text/event-stream")
	var last string
	_ = wait.PollUntilContextCancel(req.Context(), frame, true, func(context.Context) (bool, error) { // the page sees it end
		html, err := render()
		if err != nil || html == last {
			return false, err
		}
		last = html
		data, _ := json.Marshal(html) // a string always encodes
		_, err = fmt.Fprintf(w, "retry: 1000\ndata: %s\n\n", data)
		return false, errors.Join(err, http.NewResponseController(w).Flush())
	})
}
