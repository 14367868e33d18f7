package edge

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/agentapi"
	"github.com/seedbed-dev/seedbed/internal/resources"
	"github.com/seedbed-dev/seedbed/internal/sleep"
)

// clientID fills a field that E2B no longer uses, but that its Python SDK requires.
const clientID = "seedbed"

// identityReply has the fields that every description of a sandbox starts with.
type identityReply struct {
	SandboxID   string `json:"sandboxID"`
	TemplateID  string `json:"templateID"`
	Alias       string `json:"alias"`
	ClientID    string `json:"clientID"`
	EnvdVersion string `json:"envdVersion"`
}

// accessReply says how to reach a sandbox.
type accessReply struct {
	Domain          string `json:"domain"`
	EnvdAccessToken string `json:"envdAccessToken"`
}

// connectionReply answers a create or a connect.
type connectionReply struct {
	identityReply
	accessReply
	TrafficAccessToken string `json:"trafficAccessToken,omitempty"`
}

// listedReply is one item of a list.
type listedReply struct {
	identityReply
	StartedAt  time.Time         `json:"startedAt"`
	EndAt      time.Time         `json:"endAt"`
	State      state             `json:"state"`
	CPUCount   int64             `json:"cpuCount"`
	MemoryMB   int64             `json:"memoryMB"`
	DiskSizeMB int64             `json:"diskSizeMB"`
	Metadata   map[string]string `json:"metadata,omitempty"`
}

// detailReply answers a get.
type detailReply struct {
	listedReply
	accessReply
	AllowInternetAccess *bool `json:"allowInternetAccess,omitempty"`
	Network             struct {
		egressLists
		AllowPublicTraffic bool     `json:"allowPublicTraffic"`
		MaskRequestHost    string   `json:"maskRequestHost,omitempty"`
		HTTPSPorts         []uint16 `json:"httpsPorts,omitempty"`
	} `json:"network"`
	Lifecycle struct {
		OnTimeout  string `json:"onTimeout"`
		AutoResume bool   `json:"autoResume"`
	} `json:"lifecycle"`
}

func (c *call) identity(s *sandbox) identityReply {
	return identityReply{SandboxID: c.keys.ID(s.Namespace, s.prefix), TemplateID: s.record.Template, Alias: s.record.Template, ClientID: clientID, EnvdVersion: agentapi.Version}
}

func (c *call) access(id string) accessReply {
	return accessReply{Domain: cmp.Or(c.edge.options.Domain, domainOf(c.req.Host)), EnvdAccessToken: c.keys.AccessToken(id)}
}

func (c *call) connection(s *sandbox) connectionReply {
	reply := connectionReply{identityReply: c.identity(s)}
	if reply.accessReply = c.access(reply.SandboxID); s.record.Private {
		reply.TrafficAccessToken = c.keys.TrafficToken(reply.SandboxID)
	}
	return reply
}

// never is the endAt of a running sandbox whose deadline was removed with kubectl. The field is required.
var never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

func (c *call) listed(s *sandbox, now time.Time) listedReply {
	const mebibyte = 1 << 20
	size := s.size()
	reply := listedReply{
		identityReply: c.identity(s), StartedAt: s.record.StartedAt, EndAt: never, State: s.state(now), Metadata: s.record.Metadata,
		CPUCount: size.Cpu().Value(), MemoryMB: size.Memory().Value() / mebibyte, DiskSizeMB: size.StorageEphemeral().Value() / mebibyte,
	}
	if end := s.timeoutEnd(); end != nil {
		reply.EndAt = end.UTC()
	} else if pause := meta.FindStatusCondition(s.Status.Conditions, agents.ConditionPaused); pause != nil && reply.State == paused {
		reply.EndAt = pause.LastTransitionTime.UTC() // E2B gives the time of the pause.
	}
	return reply
}

// size returns the limits of the Sandbox's first container, or else its requests. If the template is not inline, it returns what the hub has
// allocated.
func (s *sandbox) size() corev1.ResourceList {
	if pod, err := s.Spec.PodTemplate(); err == nil && len(pod.Spec.Containers) > 0 {
		return resources.Overlay(pod.Spec.Containers[0].Resources.Requests, pod.Spec.Containers[0].Resources.Limits)
	}
	demand := s.binding.Demand
	return corev1.ResourceList{
		corev1.ResourceCPU: *resource.NewMilliQuantity(demand[corev1.ResourceCPU], resource.DecimalSI), corev1.ResourceMemory: *resource.NewQuantity(demand[corev1.ResourceMemory], resource.BinarySI),
		corev1.ResourceEphemeralStorage: *resource.NewQuantity(demand[corev1.ResourceEphemeralStorage], resource.BinarySI),
	}
}

func (c *call) describe(ctx context.Context) (answer, error) {
	s, err := c.find(ctx)
	if err != nil {
		return answer{}, err
	}
	reply := detailReply{listedReply: c.listed(s, c.edge.clock.Now())}
	reply.accessReply, reply.Lifecycle.OnTimeout = c.access(reply.SandboxID), "kill"
	if s.record.AutoPause {
		reply.Lifecycle.OnTimeout, reply.Lifecycle.AutoResume = "pause", sleep.OnIngressTraffic(s.Sandbox) != nil
	}
	reply.Network.AllowPublicTraffic, reply.Network.MaskRequestHost, reply.Network.HTTPSPorts = !s.record.Private, s.record.MaskHost, s.record.HTTPSPorts
	reply.Network.egressLists, reply.AllowInternetAccess = s.record.Egress, s.record.InternetAccess
	return answer{http.StatusOK, reply}, nil
}

// metrics returns the samples that the sandbox's agent has kept. A paused sandbox's agent cannot answer, and is not woken for that, so it has none.
func (c *call) metrics(ctx context.Context) (answer, error) {
	start, startErr := c.integerParameter("start", 0, math.MaxInt64, 0)
	end, endErr := c.integerParameter("end", 0, math.MaxInt64, math.MaxInt64)
	if err := cmp.Or(startErr, endErr); err != nil {
		return answer{}, err
	}
	s, err := c.find(ctx)
	samples := []agentapi.Metric{}
	if err != nil || s.state(c.edge.clock.Now()) == paused || s.Status.Phase == agents.SandboxPaused {
		return answer{http.StatusOK, samples}, err
	}
	ctx, cancel := context.WithTimeout(ctx, agentWait)
	defer cancel()
	body, err := c.edge.callAgent(ctx, s, agentapi.MetricsPath, passive)
	if err == nil {
		err = json.Unmarshal(body, &samples)
	} else if latest := c.edge.sandboxes.get(s.prefix); latest != nil && latest.Status.Phase == agents.SandboxPaused {
		err = nil // The Sandbox has gone to sleep meanwhile.
	}
	if err != nil {
		return answer{}, failure(http.StatusBadGateway, "The sandbox's agent gave no metrics: %s", causeOf(err)).withoutRetry()
	}
	return answer{http.StatusOK, slices.DeleteFunc(samples, func(m agentapi.Metric) bool { return m.TimestampUnix < start || m.TimestampUnix > end })}, nil
}

func (c *call) integerParameter(name string, least, most, byDefault int64) (int64, error) {
	text := c.req.URL.Query().Get(name)
	if text == "" {
		return byDefault, nil
	}
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil || value < least || value > most {
		return 0, badRequest("The parameter %s must be a whole number from %d to %d", name, least, most)
	}
	return value, nil
}
