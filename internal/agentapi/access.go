package agentapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"connectrpc.com/connect"
)

// AccessTokenHeader carries a Sandbox's access token.
const AccessTokenHeader = "X-Access-Token"

// IsRPC reports whether a path belongs to one of the agent's RPC services.
func IsRPC(path string) bool {
	return strings.HasPrefix(path, "/process.Process/") || strings.HasPrefix(path, "/filesystem.Filesystem/")
}

// IsPublic reports whether the holder of an access token may call a path.
func IsPublic(path string) bool {
	return path == HealthPath || path == FilesPath || path == EnvsPath || IsRPC(path)
}

// Authorize returns an error unless the request has the access token, or is for a file and is signed with that token.
func Authorize(req *http.Request, token string, now time.Time) error {
	switch {
	case req.URL.Path == HealthPath:
		return nil
	case token != "" && SameSecret(req.Header.Get(AccessTokenHeader), token):
		return nil
	case token != "" && req.URL.Path == FilesPath && req.URL.Query().Has("signature"):
		return checkSignature(req, token, now)
	}
	return errors.New("the header " + AccessTokenHeader + " does not hold this sandbox's access token")
}

var signedOperations = map[string]string{http.MethodGet: "read", http.MethodHead: "read", http.MethodPost: "write"}

func checkSignature(req *http.Request, token string, now time.Time) error {
	query := req.URL.Query()
	signed := []string{query.Get("path"), signedOperations[req.Method], query.Get("username"), token}
	expiry := query.Get("signature_expiration")
	if expiry != "" {
		signed = append(signed, expiry)
	}
	sum := sha256.Sum256([]byte(strings.Join(signed, ":")))
	// The parts are joined with colons, so a colon in the user's name could turn one signed path or operation into another.
	if !SameSecret(query.Get("signature"), "v1_"+base64.RawStdEncoding.EncodeToString(sum[:])) || strings.Contains(query.Get("username"), ":") {
		return errors.New("the URL's signature is not valid for this file, user and operation")
	}
	if seconds, err := strconv.ParseInt(expiry, 10, 64); expiry != "" && (err != nil || now.Unix() > seconds) {
		return errors.New("the URL's signature has expired")
	}
	return nil
}

// SameSecret compares two secrets in constant time.
func SameSecret(a, b string) bool { return subtle.ConstantTimeCompare([]byte(a), []byte(b)) == 1 }

// rpcCodes has the RPC code for each HTTP status that Refuse is called with.
var rpcCodes = map[int]connect.Code{
	http.StatusUnauthorized: connect.CodeUnauthenticated, http.StatusNotImplemented: connect.CodeUnimplemented, http.StatusTooManyRequests: connect.CodeResourceExhausted,
	http.StatusServiceUnavailable: connect.CodeUnavailable, http.StatusGatewayTimeout: connect.CodeDeadlineExceeded,
}

// Refuse answers a request to the agent with an error, in the form that the caller expects. An RPC client ignores the body of a plain
// HTTP error.
func Refuse(w http.ResponseWriter, req *http.Request, status int, message string) {
	if code, known := rpcCodes[status]; known && IsRPC(req.URL.Path) {
		_ = connect.NewErrorWriter().Write(w, req, connect.NewError(code, errors.New(message))) // If this fails, the caller has gone.
		return
	}
	WriteJSON(w, status, Error{Code: status, Message: message})
}
