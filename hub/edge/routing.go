package edge

import (
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// These headers name a sandbox and its port where the host name does not.
const idHeader, portHeader = "E2b-Sandbox-Id", "E2b-Sandbox-Port"

// destination is the port that a request asks for.
type destination struct {
	// name is a sandbox's ID, or the name in a port URL.
	name string
	// port is 0 if the request names no valid one.
	port uint16
}

var sandboxLabel = regexp.MustCompile(`^([0-9]{1,5})-([a-z0-9]+)\.`)

// destinationOf returns false for a request that names no sandbox. A sandbox's host name takes precedence over the headers. So a page in a
// sandbox cannot make a browser load another sandbox's content under its own origin, or the reverse.
func destinationOf(req *http.Request, domain string) (to destination, isTraffic bool) {
	host, port := strings.ToLower(req.Host), req.Header.Get(portHeader)
	if parts := sandboxLabel.FindStringSubmatch(host); parts != nil && host != domain {
		port, to.name = parts[1], parts[2]
	} else if to.name = req.Header.Get(idHeader); to.name == "" {
		return to, false
	}
	if number, err := strconv.ParseUint(port, 10, 16); err == nil {
		to.port = uint16(number)
	}
	return to, true
}

// domainOf returns the domain for sandboxes' host names, given the host at which a caller has reached the control API. An IP address has no
// names below it, but browsers resolve every name below localhost by themselves.
func domainOf(host string) string {
	address := &url.URL{Host: host}
	if ip := net.ParseIP(address.Hostname()); ip != nil && ip.IsLoopback() {
		return strings.TrimSuffix("localhost:"+address.Port(), ":")
	}
	return strings.TrimPrefix(host, "api.")
}
