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

// flakyGateway is a fake gateway that serves a container's log. Each entry of cuts interrupts one stream after that many bytes. A
// negative entry fails the request.
type flakyGateway struct {
	timestamps []time.Time
	lines      []string
	cuts       []int
	// silent makes an interruption look like the end of the log, as a proxy can.
	silent bool
}

func (f *flakyGateway) RoundTrip(req *http.Request) (*http.Response, error) {
	response := &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}}
	if strings.HasSuffix(req.URL.Path, "/pods") {
		state := `"running":{}`
		if len(f.cuts) == 0 {
			state = `"terminated":{"exitCode":3}`
		}
		response.Body = io.NopCloser(strings.NewReader(`{"items":[{"spec":{"containers":[{"name":"main"}]},"status":{"containerStatuses":[{"name":"main","state":{` + state + `}}]}}]}`))
		return response, nil
	}
	since, _ := time.Parse(time.RFC3339, req.URL.Query().Get("sinceTime"))
	var log bytes.Buffer
	for i, line := range f.lines {
		if !f.timestamps[i].Before(since) {
			log.WriteString(f.timestamps[i].Format(time.RFC3339Nano) + " " + line)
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
	response.Body = io.NopCloser(body)
	return response, nil
}

func follow(ctx context.Context, gateway *flakyGateway, limit time.Duration) (string, podaccess.Outcome, error) {
	c, err := New(&rest.Config{Host: "hub.invalid", Transport: gateway, QPS: -1}, workload.Sandboxes, client.ObjectKey{Namespace: "team", Name: "box"})
	if err != nil {
		return "", podaccess.Outcome{}, err
	}
	var out strings.Builder
	outcome, err := c.FollowLog(ctx, corev1.PodLogOptions{}, &out, RetryOptions{Timeout: limit, Interval: time.Microsecond, Printf: progress.To(io.Discard)})
	return out.String(), outcome, err
}

func TestInterruptedLogLosesAndRepeatsNoLine(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		gateway := &flakyGateway{cuts: rapid.SliceOfN(rapid.IntRange(-100, 600), 0, 6).Draw(r, "cuts"), silent: rapid.Bool().Draw(r, "silent")}
		timestamp := time.Unix(1e9, 0).UTC()
		for range rapid.IntRange(0, 20).Draw(r, "lines") {
			// Lines may share a timestamp, be slightly out of order, or have the same text.
			timestamp = timestamp.Add(rapid.SampledFrom([]time.Duration{0, -time.Microsecond, time.Millisecond, 700 * time.Millisecond, time.Minute}).Draw(r, "step"))
			gateway.timestamps = append(gateway.timestamps, timestamp)
			gateway.lines = append(gateway.lines, rapid.SampledFrom([]string{"\n", "same\n", "two words\n", strings.Repeat("long", 20_000) + "\n"}).Draw(r, "line"))
		}
		gateway.timestamps, gateway.lines = append(gateway.timestamps, timestamp), append(gateway.lines, "no line end")
		out, outcome, err := follow(t.Context(), gateway, time.Hour)
		if err != nil || outcome.Ended.ExitCode != 3 || out != strings.Join(gateway.lines, "") {
			r.Fatalf("got %.200q, %v, %v", out, outcome, err)
		}
	})
}

func TestFollowLogTimesOutDuringLongOutage(t *testing.T) {
	_, _, err := follow(t.Context(), &flakyGateway{cuts: slices.Repeat([]int{-1}, 100_000)}, time.Millisecond)
	NewWithT(t).Expect(err).To(MatchError(And(ContainSubstring("could not be reopened"), ContainSubstring("the hub is down"))))
}

// FuzzLogCursor checks that a log that is sent twice is copied once, whatever its lines contain.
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
