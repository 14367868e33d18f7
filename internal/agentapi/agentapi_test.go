package agentapi

import (
	"crypto/sha256"
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	"pgregory.net/rapid"
)

func TestAuthorize(t *testing.T) {
	const token = "secret"
	signed := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return "&signature=" + url.QueryEscape("v1_"+base64.RawStdEncoding.EncodeToString(sum[:]))
	}
	for name, c := range map[string]struct{ method, target, header, refusal string }{
		"health":                  {"GET", "/health", "", ""},
		"the token":               {"POST", "/process.Process/Start", token, ""},
		"another token":           {"POST", "/process.Process/Start", "other", "access token"},
		"a signed read":           {"GET", "/files?path=a" + signed("a:read::secret"), "", ""},
		"a signed write":          {"POST", "/files?path=a&username=root" + signed("a:write:root:secret"), "", ""},
		"a write signed to read":  {"POST", "/files?path=a" + signed("a:read::secret"), "", "not valid"},
		"another file":            {"GET", "/files?path=b" + signed("a:read::secret"), "", "not valid"},
		"another user":            {"GET", "/files?path=a&username=root" + signed("a:read::secret"), "", "not valid"},
		"another route":           {"GET", "/envs?path=a" + signed("a:read::secret"), "", "access token"},
		"before the expiry":       {"GET", "/files?path=a&signature_expiration=100" + signed("a:read::secret:100"), "", ""},
		"after the expiry":        {"GET", "/files?path=a&signature_expiration=99" + signed("a:read::secret:99"), "", "expired"},
		"with its expiry removed": {"GET", "/files?path=a" + signed("a:read::secret:99"), "", "not valid"},
		"with its parts shifted":  {"POST", "/files?path=a&username=x:read:" + signed("a:write:x:read::secret"), "", "not valid"},
	} {
		req := httptest.NewRequestWithContext(t.Context(), c.method, c.target, nil)
		req.Header.Set(AccessTokenHeader, c.header)
		if err := Authorize(req, token, time.Unix(100, 0)); c.refusal == "" {
			NewWithT(t).Expect(err).NotTo(HaveOccurred(), name)
		} else {
			NewWithT(t).Expect(err).To(MatchError(ContainSubstring(c.refusal)), name)
		}
	}
	for _, target := range []string{"/envs", "/files?path=a" + signed("a:read::")} {
		NewWithT(t).Expect(Authorize(httptest.NewRequestWithContext(t.Context(), http.MethodGet, target, nil), "", time.Now())).NotTo(Succeed(), "an agent with no token serves nobody")
	}
}

func TestAnyCommandSurvivesWrapping(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		g, word := NewWithT(t), rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"--", "--detach", "-", "--env=A=b"}))
		options := ExecOptions{Timeout: time.Duration(rapid.Int64Min(0).Draw(t, "timeout")), Cwd: word.Draw(t, "cwd"), Detach: rapid.Bool().Draw(t, "detach")}
		for name, value := range rapid.MapOf(rapid.StringMatching(`[^=]+`), word).Draw(t, "env") {
			g.Expect(options.SetEnv(name + "=" + value)).To(Succeed())
		}
		command := rapid.SliceOfN(word, 1, 4).Draw(t, "command")
		line := options.Wrap(command)
		g.Expect(IsWrapped(line)).To(BeTrue())
		parsed, unwrapped, err := ParseExec(line[2:])
		g.Expect(parsed, err).To(Equal(options))
		g.Expect(unwrapped).To(Equal(command))
	})
}

func TestCheckEnvQuotesNoValue(t *testing.T) {
	g := NewWithT(t)
	g.Expect(CheckEnv(map[string]string{"a b": "c=d\n", "EMPTY": ""})).To(Succeed())
	for _, env := range []map[string]string{{"": "hush"}, {"A=hush": ""}, {"A": "hush\x00"}, {"A": strings.Repeat("hush", MaxEnvBytes/4)}} {
		g.Expect(CheckEnv(env)).To(MatchError(Not(ContainSubstring("hush"))))
	}
}
