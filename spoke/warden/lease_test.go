package warden

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

func TestALeaseThatRunsOutFreezesThePodWithOrWithoutItsWarden(t *testing.T) {
	g, pod, state, now := NewWithT(t), &table{all: map[int]process{}}, stateDir(t.TempDir()), moment{Boot: "first"}
	var delay atomic.Int64
	var mu sync.Mutex
	seedlet := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		now.Uptime += time.Duration(delay.Load())
		_, _ = io.WriteString(w, "5s")
	}))
	defer seedlet.Close()
	f, lease, pid := &fence{state, func() (moment, error) { return now, nil }}, wardenapi.Lease{URL: seedlet.URL, Length: 20 * time.Second}, pod.fork(0)
	warden := &keeper{state: state, orderFile: os.DevNull, freezer: freezer{pod, time.Second}, fence: f}
	deputy := &keeper{state: state, freezer: warden.freezer, fence: f, deputy: true}
	runsAfter := func(k *keeper, wait time.Duration) bool {
		now.Uptime += wait
		k.step(time.Unix(0, int64(now.Uptime)))
		return !pod.all[pid].stopped
	}

	g.Expect(runsAfter(warden, time.Second)).To(BeFalse(), "it has had no lease")
	g.Expect(f.renew(t.Context(), lease)).To(Succeed())
	g.Expect(runsAfter(deputy, time.Second)).To(BeFalse(), "a deputy never thaws")
	g.Expect(runsAfter(warden, 13*time.Second)).To(BeTrue())
	g.Expect(runsAfter(deputy, time.Second)).To(BeFalse(), "the 5 s of age count")

	delay.Store(int64(15 * time.Second))
	g.Expect(f.renew(t.Context(), lease)).To(Succeed())
	g.Expect(runsAfter(warden, 0)).To(BeFalse(), "the answer came late")
	delay.Store(0)
	g.Expect(f.renew(t.Context(), lease)).To(Succeed())
	g.Expect(runsAfter(warden, 0)).To(BeTrue())
	now = moment{Boot: "second"}
	g.Expect(runsAfter(warden, 0)).To(BeFalse(), "the node has booted anew")

	var last syscall.Signal
	pod.onSignal = func(_ process, signal syscall.Signal) error { last = signal; return nil }
	g.Expect(state.release()).To(Succeed())
	runsAfter(warden, time.Second)
	g.Expect(last).To(Equal(syscall.SIGKILL), "a Pod that is deleted with no lease is not thawed to shut down")
}
