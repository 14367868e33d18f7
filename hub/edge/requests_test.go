package edge

import (
	"cmp"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
)

func TestDestinationOf(t *testing.T) {
	for _, c := range []struct {
		host, id, port string
		want           *destination
	}{
		{"api.example.test", "", "", nil},
		{"3000-ABC.example.test:8443", "", "", &destination{"abc", 3000}},
		{"127.0.0.1:8000", "abc", "49983", &destination{"abc", 49983}},
		{"3000-abc.example.test", "other", "80", &destination{"abc", 3000}},
		{"65536-abc.example.test", "", "80", &destination{"abc", 0}},
		{"localhost", "abc", "web", &destination{"abc", 0}},
		{"1-a.example.test", "", "", nil}, // This is the edge's own domain.
	} {
		req := &http.Request{Host: c.host, Header: http.Header{idHeader: {c.id}, portHeader: {c.port}}}
		got, isTraffic := destinationOf(req, "1-a.example.test")
		if NewWithT(t).Expect(isTraffic).To(Equal(c.want != nil), c.host); isTraffic {
			NewWithT(t).Expect(got).To(Equal(*c.want))
		}
	}
}

func TestDomainOf(t *testing.T) {
	for host, want := range map[string]string{"127.0.0.1:8000": "localhost:8000", "[::1]": "localhost", "api.example.test:8443": "example.test:8443", "edge.test": "edge.test"} {
		NewWithT(t).Expect(domainOf(host)).To(Equal(want))
	}
}

func checkCreate(t *testing.T, body string) error {
	request, err := readBody[createRequest](&call{req: httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body))})
	_, timeoutErr := timeoutOf(request.Timeout, time.Second, time.Minute)
	_, ruleErr := request.Network.rule(request.AllowInternetAccess)
	return cmp.Or(err, timeoutErr, ruleErr, request.validate())
}

func TestACreateIsRefusedIfASettingWouldNotBeHonoured(t *testing.T) {
	for field, complaint := range map[string]string{
		`"timeout":0`:                       "from 1 to 2592000 seconds",
		`"timeout":9223372036854775807`:     "from 1 to 2592000 seconds",
		`"timeout":"soon"`:                  "timeout cannot hold a JSON string",
		`"Timeout":5`:                       `unknown field "Timeout"`,
		`"network":{"later":true}`:          `unknown field "network.later"`,
		`"network":{"allowOut":["a.test"]}`: "need 0.0.0.0/0",
		`"network":{"allowOut":["1.1.1.1,0.0.0.0/0"],"denyOut":["0.0.0.0/0"]}`: "network.allowOut",
		`"network":{"allowOut":[""],"denyOut":["0.0.0.0/0"]}`:                  "network.allowOut",
		`"network":{"denyOut":["a.test"]}`:                                     "network.denyOut",
		`"network":{"rules":{"a.test":[]}}`:                                    "network.rules",
		`"network":{"egressProxy":{}}`:                                         "network.egressProxy",
		`"network":{"dnsServers":["1.1.1.1"]}`:                                 "network.dnsServers",
		`"network":{"maskRequestHost":"a\r\nX-B: c"}`:                          "maskRequestHost",
		`"network":{"httpsPorts":[49983]}`:                                     "httpsPorts",
		`"autoResume":{"enabled":true}`:                                        "autoResume",
		`"autoPauseMemory":false`:                                              "autoPauseMemory",
		`"volumeMounts":[{}]`:                                                  "volumes",
		`"mcp":{}`:                                                             "MCP",
		`"iam":{"tokens":{}}`:                                                  "identity tokens",
		`"secure":false`:                                                       "access token",
		`"envVars":{"A=":""}`:                                                  "envVars",
		`"metadata":{"e2b.agents.kruise.io/image":""}`:                         "OpenKruise",
		`"metadata":{"a":"` + strings.Repeat("x", maxMetadataBytes) + `"}`:     "16 KiB",
		`"metadata":` + strings.Repeat("[", 100_000):                           "not a valid JSON",
	} {
		NewWithT(t).Expect(checkCreate(t, `{"templateID":"base",`+field+`}`)).To(And(HaveField("Code", http.StatusBadRequest), MatchError(ContainSubstring(complaint))))
	}
	NewWithT(t).Expect(checkCreate(t, ``)).To(MatchError(ContainSubstring("templateID is required")))
}

func TestACreateMayAskForWhatTheEdgeDoesAnyway(t *testing.T) {
	NewWithT(t).Expect(checkCreate(t, `{"templateID":"base","secure":true,"allow_internet_access":true,"autoPause":false,"autoResume":{"enabled":false},
		"volumeMounts":[],"mcp":null,"metadata":null,"network":{"allowOut":[],"allowPublicTraffic":true,"maskRequestHost":"localhost:${PORT}"}}`)).To(Succeed())
}

func TestAllowOutBeatsDenyOutAndAllElseIsOpen(t *testing.T) {
	for _, c := range []struct {
		allow, deny []string
		internet    *bool
		rule        string
	}{
		{nil, nil, new(true), ""},
		{[]string{"192.0.2.1"}, nil, nil, ""},
		{nil, nil, new(false), "none"},
		{nil, []string{"0.0.0.0/0"}, new(true), "none"},
		{[]string{"*.a.test", "192.0.2.1"}, nil, new(false), "192.0.2.1/32,*.a.test"},
		{[]string{"192.0.2.0/25"}, []string{"192.0.2.0/24"}, nil, "0.0.0.0/0,::/0,!192.0.2.128/25"},
	} {
		request := egressRequest{egressLists: egressLists{AllowOut: c.allow, DenyOut: c.deny}}
		NewWithT(t).Expect(request.rule(c.internet)).To(Equal(c.rule))
	}
}

func TestTheManualListsEveryRoute(t *testing.T) {
	g := NewWithT(t)
	manual, err := os.ReadFile("../../docs/tenants/e2b.md")
	g.Expect(err).NotTo(HaveOccurred())
	patterns := slices.Collect(maps.Keys(servedRoutes))
	for _, refused := range refusedRoutes {
		patterns = append(patterns, refused.patterns...)
	}
	for _, pattern := range patterns {
		route := strings.TrimSuffix(strings.ReplaceAll(pattern, "{id}", "ID"), "/")
		g.Expect(regexp.MustCompile("[` ]"+route+"`").Match(manual)).To(BeTrue(), route)
	}
}
