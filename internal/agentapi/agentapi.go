// Package agentapi is the protocol of the agent (spoke/agent), which serves a Sandbox's processes and files. The HTTP API is that of E2B's
// envd, and its RPC services are in the subpackages. handshake.go is how the seedlet opens a connection to the agent.
package agentapi

import (
	"encoding/json"
	"net/http"
	"time"
)

// The agent's program and its commands.
const (
	// Program is the path in Seedbed's image.
	Program = "/agent"
	// Dir is the volume to which InstallCommand copies the program, and Installed is the copy.
	Dir       = "/.seedbed-agent"
	Installed = Dir + Program

	InstallCommand = "install"
	StartCommand   = "start"
	ExecCommand    = "exec"
)

const (
	// Port is the port by which E2B's SDKs address the agent. In a Pod, it is bound only to the loopback interface.
	Port = 49983
	// DefaultLinkPort is where the agent accepts the seedlet's connections. It is below the range of ephemeral ports.
	DefaultLinkPort = 28471
	// Version is the version of envd whose features the agent has. The SDKs decide by it what they may ask for.
	Version = "0.6.4"
)

// The agent's plain HTTP routes. Only Seedbed itself may call InitPath and those after it.
const (
	HealthPath   = "/health"
	FilesPath    = "/files"
	EnvsPath     = "/envs"
	InitPath     = "/init"
	MetricsPath  = "/metrics"
	ActivityPath = "/activity"
	// NetworkCheckPath is followed by the egress proxy's address, a slash and a netcheck.Check.
	NetworkCheckPath = "/network-check/"
)

// Metric is one sample of what the agent's container uses. Memory and disk are in bytes.
type Metric struct {
	Timestamp     time.Time `json:"timestamp"`
	TimestampUnix int64     `json:"timestampUnix"`
	CPUCount      int64     `json:"cpuCount"`
	CPUUsedPct    float64   `json:"cpuUsedPct"`
	MemUsed       int64     `json:"memUsed"`
	MemTotal      int64     `json:"memTotal"`
	MemCache      int64     `json:"memCache"`
	DiskUsed      int64     `json:"diskUsed"`
	DiskTotal     int64     `json:"diskTotal"`
}

// Error is the body of an error on a plain HTTP route.
type Error struct {
	// Code repeats the HTTP status, because the SDKs read it from the body.
	Code    int    `json:"code"`
	Message string `json:"message"`
}

// WriteJSON answers a request.
func WriteJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // If this fails, the caller has gone.
}
