// Package wardenapi is the protocol between the seedlet and the warden (spoke/warden). Orders are stored in a Pod annotation,
// so they are durable and RBAC protects them. The kubelet takes half a second or more to pass that on, so the seedlet also sends each
// order to the warden's HTTP port, with a secret.
package wardenapi

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

// The annotation, volumes and environment variables through which a Pod configures its warden.
const (
	// OrderAnnotation holds an Order. The downward API gives it to the warden as OrderFile in OrderDir.
	OrderAnnotation = "seedbed.dev/warden-order"
	OrderDir        = "/order"
	OrderFile       = "json"
	// StateDir is a volume that outlives a restart of the warden.
	StateDir = "/.seedbed"

	PortEnv   = "WARDEN_PORT"
	PodUIDEnv = "POD_UID"
	PodIPEnv  = "POD_IP"
	// SecretDigestEnv holds the Digest of the secret with which the seedlet sends orders. Without it, the port accepts none.
	SecretDigestEnv = "WARDEN_SECRET_DIGEST"
	// ProbesEnv holds a JSON list of Probes.
	ProbesEnv = "WARDEN_PROBES"
	// LeaseURLEnv and LeaseLengthEnv hold the Lease of a Fenced Pod.
	LeaseURLEnv    = "WARDEN_LEASE_URL"
	LeaseLengthEnv = "WARDEN_LEASE_LENGTH"
)

// The warden's program and its commands.
const (
	Program = "/warden"
	// Installed is where InstallCommand puts the program for other containers to run.
	Installed = StateDir + Program

	WatchCommand   = "watch"
	DeputyCommand  = "deputy"
	GateCommand    = "gate"
	InstallCommand = "install"
	ProbeCommand   = "probe"
	ReleaseCommand = "release"
)

// Order tells the warden to freeze or thaw its Pod. The zero value lets the Pod run.
type Order struct {
	// Serial grows with each order. The warden follows the highest that it has seen, and its Report says which that is.
	Serial int  `json:"serial"`
	Freeze bool `json:"freeze,omitempty"`
	// Unready names the containers whose readiness probes must keep failing while the Pod is frozen.
	Unready []string `json:"unready,omitempty"`
}

func (o Order) String() string {
	encoded, _ := json.Marshal(o) // Strings and integers always encode.
	return string(encoded)
}

// ParseOrder decodes an Order. It returns the zero Order for invalid data, and the seedlet then writes the order again.
func ParseOrder(data []byte) (order Order) {
	if json.Unmarshal(data, &order) != nil {
		return Order{}
	}
	return order
}

// Report says what the warden has done about its order.
type Report struct {
	// Serial is the serial of the last order that the warden has read.
	Serial int `json:"serial"`
	// Frozen means that the warden has seen that every process is stopped.
	Frozen bool `json:"frozen"`
	// Problem says why the warden cannot carry out the order.
	Problem string `json:"problem,omitempty"`
}

// ReportPath returns the path of the warden's Report. It includes the Pod's UID, because another Pod may have taken over the IP
// address.
func ReportPath(podUID string) string { return "/report/" + podUID }

// LeasePath answers with status 200 while the fencing lease is valid.
const LeasePath = "/lease"

// ProbePath returns the path at which the warden performs the Probe with that index.
func ProbePath(index int) string { return "/probe/" + strconv.Itoa(index) }

const maxReport = 4 << 10

// reportClient uses no proxy and follows no redirect, because a tenant can control what answers on the warden's port.
var reportClient = &http.Client{
	Timeout:       time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: maxReport},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// The headers in which a request for the Report carries an order. Sending an order again changes nothing, so the request is still a GET.
const (
	OrderHeader  = "Warden-Order"
	SecretHeader = "Warden-Secret"
)

// Digest returns the SHA-256 of a secret. The Pod's spec holds only that, so neither a reader of the Pod nor a neighbour can send orders.
func Digest(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

// Address says how to reach one Pod's warden.
type Address struct {
	PodIP, PodUID string
	Port          int32
	Secret        string
}

// Send gives the warden an order, and returns its report after it has acted on that.
func (a Address) Send(ctx context.Context, order Order) (*Report, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(a.PodIP, strconv.Itoa(int(a.Port)))+ReportPath(a.PodUID), nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set(OrderHeader, order.String())
	request.Header.Set(SecretHeader, a.Secret)
	response, err := reportClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the warden's port answers with status %d", response.StatusCode)
	}
	report := &Report{}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxReport)).Decode(report); err != nil {
		return nil, err
	}
	return report, nil
}
