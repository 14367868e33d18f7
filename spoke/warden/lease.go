package warden

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

const leaseFile = "lease"

// moment is a time on the node's boot clock. All of a node's containers share that clock, and it keeps running while the node
// is suspended.
type moment struct {
	Boot   string        `json:"boot"`
	Uptime time.Duration `json:"uptime"`
}

func uptime() (moment, error) {
	boot, bootErr := os.ReadFile("/proc/sys/kernel/random/boot_id")
	since, err := os.ReadFile("/proc/uptime")
	seconds, _, _ := strings.Cut(string(since), " ")
	parsed, parseErr := time.ParseDuration(seconds + "s")
	return moment{Boot: string(boot), Uptime: parsed}, cmp.Or(bootErr, err, parseErr)
}

// fence stores the lease's expiry in a file, so that the deputy and the gates can read it too.
type fence struct {
	state stateDir
	now   func() (moment, error)
}

// valid reports whether the lease is valid. Any error counts as no lease.
func (f *fence) valid() bool {
	var end moment
	data, err := os.ReadFile(f.state.path(leaseFile))
	now, clockErr := f.now()
	return cmp.Or(err, clockErr, json.Unmarshal(data, &end)) == nil && end.Boot == now.Boot && now.Uptime < end.Uptime
}

// renew asks the seedlet for the lease. It reads the clock before it asks, so that a slow answer shortens the lease.
func (f *fence) renew(ctx context.Context, lease wardenapi.Lease) error {
	end, err := f.now()
	if err != nil {
		return err
	}
	left, err := lease.Left(ctx)
	if err != nil {
		return err
	}
	end.Uptime += left
	data, _ := json.Marshal(end) // A string and an integer always encode.
	return f.state.write(leaseFile, bytes.NewReader(data), 0o644)
}

func (f *fence) keepRenewed(ctx context.Context, lease wardenapi.Lease) {
	for last := ""; ctx.Err() == nil; {
		err := f.renew(ctx, lease)
		if err != nil && err.Error() != last {
			last = err.Error()
			fmt.Fprintln(os.Stderr, "warden: cannot renew the fencing lease:", last)
		}
		// A failure is retried soon, because the seedlet's Service also leads to the standby, which refuses the connection.
		pause := 500 * time.Millisecond
		if err == nil && f.valid() {
			pause = min(lease.Length/20, 10*time.Second)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// gate waits for a valid lease, and then executes the container's command. It is needed because no probe can hold back a
// container that restarts.
func (f *fence) gate(ctx context.Context, command []string) error {
	for !f.valid() {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(orderPoll):
		}
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	return syscall.Exec(program, command, os.Environ())
}
