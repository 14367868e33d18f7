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

// moment is a time on a clock that all of a node's containers share, and that runs on while it is suspended.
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

// fence keeps the end of the lease in a file, for the deputy and the gates to read too.
type fence struct {
	state stateDir
	now   func() (moment, error)
}

// holds takes any doubt for no.
func (f *fence) holds() bool {
	var end moment
	data, err := os.ReadFile(f.state.path(leaseFile))
	now, clockErr := f.now()
	return cmp.Or(err, clockErr, json.Unmarshal(data, &end)) == nil && end.Boot == now.Boot && now.Uptime < end.Uptime
}

// renew reads the clock before it asks, so that a slow answer shortens the lease.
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
	data, _ := json.Marshal(end) // a string and an integer always encode
	return f.state.write(leaseFile, bytes.NewReader(data), 0o644)
}

func (f *fence) keepRenewed(ctx context.Context, lease wardenapi.Lease) {
	for last := ""; ctx.Err() == nil; {
		if err := f.renew(ctx, lease); err != nil && err.Error() != last {
			last = err.Error()
			fmt.Fprintln(os.Stderr, "warden: the lease is not renewed:", last)
		}
		pause := 500 * time.Millisecond
		if f.holds() {
			pause = min(lease.Length/20, 10*time.Second)
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// gate becomes the command once the lease holds. No probe holds back a container that restarts.
func (f *fence) gate(ctx context.Context, command []string) error {
	for !f.holds() {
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
