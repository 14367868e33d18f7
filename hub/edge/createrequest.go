package edge

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// createRequest is the body of a create. The fields that hold raw JSON are read only to refuse them.
type createRequest struct {
	TemplateID string            `json:"templateID"`
	Timeout    *int64            `json:"timeout"`
	Metadata   map[string]string `json:"metadata"`
	EnvVars    map[string]string `json:"envVars"`
	Network    networkRequest    `json:"network"`

	Secure              *bool `json:"secure"`
	AllowInternetAccess *bool `json:"allow_internet_access"`
	AutoPause           bool  `json:"autoPause"`
	AutoPauseMemory     *bool `json:"autoPauseMemory"`
	AutoResume          struct {
		Enabled bool `json:"enabled"`
	} `json:"autoResume"`
	VolumeMounts []json.RawMessage          `json:"volumeMounts"`
	MCP          map[string]json.RawMessage `json:"mcp"`
	IAM          map[string]json.RawMessage `json:"iam"`
}

type networkRequest struct {
	AllowPublicTraffic *bool    `json:"allowPublicTraffic"`
	MaskRequestHost    string   `json:"maskRequestHost"`
	HTTPSPorts         []uint16 `json:"httpsPorts"`
	egressRequest
}

const (
	// optionPrefix marks the keys of metadata that OpenKruise's own server takes as options.
	optionPrefix = "e2b.agents.kruise.io/"
	// portPlaceholder stands for the port in maskRequestHost.
	portPlaceholder = "${PORT}"
	maxHTTPSPorts   = 128
	maxHostLength   = 255
)

func isFalse(setting *bool) bool { return setting != nil && !*setting }

// validate refuses each setting that would not be honoured. A setting that asks for what the edge does anyway is fine.
func (r *createRequest) validate() error {
	for _, setting := range []struct {
		name    string
		refused bool
		why     string
	}{
		{"autoResume", r.AutoResume.Enabled && !r.AutoPause, "A request wakes only a sandbox that its timeout has paused, so set autoPause too"},
		{"autoPauseMemory", isFalse(r.AutoPauseMemory), noColdPause},
		{"volumeMounts", len(r.VolumeMounts) > 0, noVolumes},
		{"mcp", r.MCP != nil, "Seedbed does not support E2B's MCP gateway"},
		{"iam", len(r.IAM) > 0, "Seedbed does not issue identity tokens to a sandbox"},
		{"secure", isFalse(r.Secure), "Seedbed gives every sandbox an access token"},
	} {
		if setting.refused {
			return badRequest("The setting %s cannot be honoured. %s", setting.name, setting.why)
		}
	}
	if r.TemplateID == "" {
		return badRequest("The field templateID is required")
	}
	if err := agentapi.CheckEnv(r.EnvVars); err != nil {
		return badRequest("In envVars, %v", err)
	}
	return cmp.Or(r.validateMetadata(), r.Network.validate())
}

// checkPause refuses autoPause for a template whose Sandboxes a pause would not keep.
func (r *createRequest) checkPause(template *agents.SandboxTemplateSpec) error {
	if r.AutoPause && len(template.PersistentContents) == 0 {
		return cannotKeepState(r.TemplateID)
	}
	return nil
}

func (r *createRequest) validateMetadata() error {
	size := 0
	for key, value := range r.Metadata {
		if strings.HasPrefix(key, optionPrefix) {
			return badRequest("The metadata key %.100q is an option of OpenKruise's server, which Seedbed would not honour: put the setting in the template", key)
		}
		size += len(key) + len(value) + 1
	}
	if size > maxMetadataBytes {
		return badRequest("The keys and values of metadata may have at most %d KiB together", maxMetadataBytes>>10)
	}
	return nil
}

func (n *networkRequest) validate() error {
	if host := maskedHost(n.MaskRequestHost, 1); len(host) > maxHostLength || !httpguts.ValidHostHeader(host) {
		return badRequest("The setting network.maskRequestHost must be a host name with an optional port, such as localhost:%s", portPlaceholder)
	}
	if len(n.HTTPSPorts) > maxHTTPSPorts || slices.Contains(n.HTTPSPorts, 0) || slices.Contains(n.HTTPSPorts, agentapi.Port) {
		return badRequest("The setting network.httpsPorts may list up to %d ports from 1 to 65535, other than the agent's %d", maxHTTPSPorts, agentapi.Port)
	}
	return nil
}

func maskedHost(mask string, port uint16) string {
	return strings.ReplaceAll(mask, portPlaceholder, fmt.Sprint(port))
}

// timeoutOf returns a timeout that a caller has given in seconds, or else the default.
func timeoutOf(seconds *int64, least, byDefault time.Duration) (time.Duration, error) {
	if seconds == nil {
		return byDefault, nil
	}
	if *seconds < int64(least/time.Second) || *seconds > int64(maxTimeout/time.Second) {
		return 0, badRequest("The timeout must be from %d to %d seconds", least/time.Second, maxTimeout/time.Second)
	}
	return time.Duration(*seconds) * time.Second, nil
}
