// Package wardenapi is the protocol between the seedlet and the warden (spoke/warden). Orders travel in a Pod annotation, so
// they are durable and RBAC protects them. The warden's HTTP port only reports, and accepts no orders.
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
	// Serial grows with each order, so that a Report can say which order it answers.
	Serial int  `json:"serial"`
	Freeze bool `json:"freeze,omitempty"`
	// Unready names the containers whose readiness probes must keep failing while the Pod is frozen.
	Unready []string `json:"unready,omitempty"`
	// Reminder grows while the warden has not read the order. Its only purpose is to change the Pod, which makes the kubelet write OrderFile.
	Reminder int `json:"reminder,omitempty"`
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

// GetReport returns the report of a Pod's warden.
func GetReport(ctx context.Context, podIP string, port int32, podUID string) (*Report, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+net.JoinHostPort(podIP, strconv.Itoa(int(port)))+ReportPath(podUID), nil)
	if err != nil {
		return nil, err
	}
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
