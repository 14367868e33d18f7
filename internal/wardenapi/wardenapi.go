// Package warden is the sidecar that freezes a Pod's processes, and what the seedlet
// says to it. Orders come by a Pod annotation, so they are durable and under RBAC. Its
// port changes nothing.
package wardenapi

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"time"
)

// What a Pod gives its warden.
const (
	// OrderAnnotation holds an Order, which reaches the warden as OrderFile in OrderDir.
	OrderAnnotation = "seedbed.dev/warden-order"
	OrderDir        = "/order"
	OrderFile       = "json"
	// StateDir is a volume that outlives a restart of the warden.
	StateDir = "/.seedbed"

	PortEnv   = "WARDEN_PORT"
	PodUIDEnv = "POD_UID"
	PodIPEnv  = "POD_IP"
	// ProbesEnv holds a JSON list of Probes.
	ProbesEnv = "WARDEN_PROBES"
	// LeaseURLEnv and LeaseLengthEnv hold the Lease of a Fenced Pod.
	LeaseURLEnv    = "WARDEN_LEASE_URL"
	LeaseLengthEnv = "WARDEN_LEASE_LENGTH"
)

// The program and its commands.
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

// Order is what the seedlet wants. The zero value lets the Pod run.
type Order struct {
	// Serial tells the answer to this order from that to an earlier one.
	Serial int  `json:"serial"`
	Freeze bool `json:"freeze,omitempty"`
	// Unready names the containers whose readiness probes are to go on failing while frozen.
	Unready []string `json:"unready,omitempty"`
}

func (o Order) String() string {
	encoded, _ := json.Marshal(o) // strings and integers always encode
	return string(encoded)
}

// ParseOrder takes what is no order for the zero one, which the seedlet then corrects.
func ParseOrder(data []byte) (order Order) {
	if json.Unmarshal(data, &order) != nil {
		return Order{}
	}
	return order
}

// Report is what the warden has done.
type Report struct {
	// Serial is that of the last order that it has seen.
	Serial int `json:"serial"`
	// Frozen means that it has seen every process stopped.
	Frozen bool `json:"frozen"`
	// Problem says why the order is not carried out.
	Problem string `json:"problem,omitempty"`
}

// ReportPath holds the Pod's UID, since another Pod may have taken its address.
func ReportPath(podUID string) string { return "/report/" + podUID }

// LeasePath answers with 200 while the lease holds.
const LeasePath = "/lease"

// ProbePath is where the warden makes one of its Probes.
func ProbePath(index int) string { return "/probe/" + strconv.Itoa(index) }

const maxReport = 4 << 10

// asker takes no proxy and no redirect: what answers is within a tenant's reach.
var asker = &http.Client{
	Timeout:       time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true, MaxResponseHeaderBytes: maxReport},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// Ask returns the report of a Pod's warden.
func Ask(ctx context.Context, podIP string, port int32, podUID string) (*Report, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(podIP, strconv.Itoa(int(port)))+ReportPath(podUID), nil)
	if err != nil {
		return nil, err
	}
	response, err := asker.Do(request)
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
