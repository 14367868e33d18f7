package gatewayclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/podaccess"
	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// flakyGateway simulates a gateway and a node's log. Each of cuts ends one stream after that many bytes.
type flakyGateway struct {
	stamps []time.Time
	lines  []string
	cuts   []int
	// silent makes a cut look like the end of the log, as a proxy on the way may.
	silent bool
}

func (f *flakyGateway) RoundTrip(req *http.Request) (*http.Response, error) {
	answer := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}}
	if strings.HasSuffix(req.URL.Path, "/pods") {
		state := `"running":{}`
		if len(f.cuts) == 0 {
			state = `"terminated":{"exitCode":3}`
		}
		answer.Body = io.NopCloser(strings.NewReader(`{"items":[{"spec":{"containers":[{"name":"main"}]},"status":{"containerStatuses":[{"name":"main","state":{` + state + `}}]}}]}`))
		return answer, nil
	}
	since, _ := time.Parse(time.RFC3339, req.URL.Query().Get("sinceTime"))
	var log bytes.Buffer
	for i, line := range f.lines {
		if !f.stamps[i].Before(since) {
			log.WriteString(f.stamps[i].Format(time.RFC3339Nano) + " " + line)
		}
	}
	var body io.Reader = &log
	if len(f.cuts) > 0 {
		cut := f.cuts[0]
		if f.cuts = f.cuts[1:]; cut < 0 {
			return nil, errors.New("the hub is down")
		}
		if body = io.LimitReader(body, int64(cut)); !f.silent {
			body = io.MultiReader(body, iotest.ErrReader(errors.New("reset")))
		}
	}
	answer.Body = io.NopCloser(body)
	return answer, nil
}

func follow(ctx context.Context, gateway *flakyGateway, limit time.Duration) (string, podaccess.Outcome, error) {
	door, err := New(&rest.Config{Host: "hub.invalid", Transport: gateway, QPS: -1}, workload.Sandboxes, client.ObjectKey{Namespace: "team", Name: "box"})
	if err != nil {
		return "", podaccess.Outcome{}, err
	}
	var out strings.Builder
	fate, err := door.FollowLog(ctx, corev1.PodLogOptions{}, &out, RetryOptions{Limit: limit, Interval: time.Microsecond, Say: progress.To(io.Discard)})
	return out.String(), fate, err
}

func TestALogThatBreaksOffLosesAndRepeatsNothing(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		gateway := &flakyGateway{cuts: rapid.SliceOfN(rapid.IntRange(-100, 600), 0, 6).Draw(r, "cuts"), silent: rapid.Bool().Draw(r, "silent")}
		stamp := time.Unix(1e9, 0).UTC()
		for range rapid.IntRange(0, 20).Draw(r, "lines") {
			// Lines may share a timestamp or be a little out of order, and may be alike.
			stamp = stamp.Add(rapid.SampledFrom([]time.Duration{0, -time.Microsecond, time.Millisecond, 700 * time.Millisecond, time.Minute}).Draw(r, "step"))
			gateway.stamps = append(gateway.stamps, stamp)
			gateway.lines = append(gateway.lines, rapid.SampledFrom([]string{"\n", "same\n", "two words\n", strings.Repeat("long", 20_000) + "\n"}).Draw(r, "line"))
		}
		gateway.stamps, gateway.lines = append(gateway.stamps, stamp), append(gateway.lines, "no line end")
		out, fate, err := follow(t.Context(), gateway, time.Hour)
		if err != nil || fate.Ended.ExitCode != 3 || out != strings.Join(gateway.lines, "") {
			r.Fatalf("got %.200q, %v, %v", out, fate, err)
		}
	})
}

func TestFollowingGivesUpOnALastingOutage(t *testing.T) {
	_, _, err := follow(t.Context(), &flakyGateway{cuts: slices.Repeat([]int{-1}, 100_000)}, time.Millisecond)
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("could not be followed again"), ContainSubstring("the hub is down"))))
}

// FuzzLogCursor checks that a log which is sent twice, whatever its lines hold, is copied once.
func FuzzLogCursor(f *testing.F) {
	f.Add("one\n2030-01-01T00:00:00Z two\n\n")
	f.Fuzz(func(t *testing.T, text string) {
		var log, out strings.Builder
		for line := range strings.Lines(text) {
			log.WriteString("2030-01-01T00:00:00.5Z " + line)
		}
		g, cursor := NewWithT(t), newLogCursor(corev1.PodLogOptions{}, &out)
		g.Expect(errors.Join(cursor.copy(strings.NewReader(log.String())), cursor.copy(strings.NewReader(log.String())))).To(Succeed())
		g.Expect(out.String()).To(Equal(text))
	})
}
