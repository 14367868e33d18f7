// Package netcheck finds out, from inside a Pod, whether the network plugin has applied the Pod's NetworkPolicy. No API says that, and most
// plugins leave a new Pod open for a moment.
//
// The egress proxy listens on one port for each slot, and a rule's policy allows exactly one of those ports. Each change of a Pod's rule
// takes the next slot. So the latest policy is in force when its own port is open, and the others are not. The proxy answers with the rule
// that it knows for the caller, which shows that it has caught up too.
//
// The warden's program and the agent both run the check, so this package imports only the standard library.
package netcheck

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"time"
)

// The proxy's ports for the slots start at FirstPort.
const (
	FirstPort = 28480
	Slots     = 4
)

// Command is the command of the warden's program that repeats a check. Its arguments are the proxy's address, a timeout of which 0 means
// none, and either a Check or the path of a file that holds one.
const Command = "check-network"

const (
	answerTimeout    = time.Second
	firstDialTimeout = 50 * time.Millisecond
	// minBlockedWait is how long a connection must go unanswered to count as blocked, on a plugin that drops packets.
	minBlockedWait = 150 * time.Millisecond
	retryInterval  = 25 * time.Millisecond
	maxAnswer      = 128
)

// The errors of a check that has not passed.
var (
	ErrNotBlocked  = errors.New("the network plugin lets through a connection that the Pod's NetworkPolicy forbids")
	ErrNoProxy     = errors.New("the egress proxy does not answer on the port that the Pod's NetworkPolicy allows")
	ErrProxyBehind = errors.New("the egress proxy does not know the Pod's rule, or does not see the Pod's own address")
)

// Check identifies one NetworkPolicy.
type Check struct {
	// Rule is what the proxy must answer. It is empty for a Pod that is no Sandbox's.
	Rule string
	Slot int
}

func (c Check) String() string { return fmt.Sprint(c.Rule, "-", c.Slot) }

// Port returns the port that the policy allows.
func (c Check) Port() int { return FirstPort + c.Slot }

// Parse reverses Check.String.
func Parse(text string) (c Check, err error) {
	rule, slot, _ := strings.Cut(text, "-")
	if c.Slot, err = strconv.Atoi(slot); err != nil || c.Slot < 0 || c.Slot >= Slots {
		return c, fmt.Errorf("%q is not a check of a network rule", text)
	}
	c.Rule = rule
	return c, nil
}

// Try makes the check once.
func (c Check) Try(ctx context.Context, proxy string) error {
	answer, took, err := ask(ctx, proxy, c.Port())
	if err != nil {
		return ErrNoProxy
	}
	dialer, connected := &net.Dialer{Timeout: min(max(4*took, minBlockedWait), answerTimeout)}, make(chan bool, Slots)
	for next := 1; next < Slots; next++ {
		go func() {
			conn, err := dialer.DialContext(ctx, "tcp", net.JoinHostPort(proxy, strconv.Itoa(FirstPort+(c.Slot+next)%Slots)))
			if connected <- err == nil; err == nil {
				_ = conn.Close()
			}
		}()
	}
	for range Slots - 1 {
		if <-connected {
			return ErrNotBlocked
		}
	}
	// A proxy that has just stopped would make every port look blocked.
	if _, _, err := ask(ctx, proxy, c.Port()); err != nil {
		return ErrNoProxy
	} else if answer != c.Rule {
		return ErrProxyBehind
	}
	return nil
}

// ask returns the proxy's answer on a port, and how long the attempt that got it has taken.
func ask(ctx context.Context, proxy string, port int) (_ string, took time.Duration, err error) {
	var (
		conn  net.Conn
		began time.Time
	)
	// A plugin drops packets until it has applied the policy, and the kernel would send the next one only after a second.
	for timeout := firstDialTimeout; timeout <= answerTimeout; timeout *= 2 {
		began = time.Now()
		conn, err = (&net.Dialer{Timeout: timeout}).DialContext(ctx, "tcp", net.JoinHostPort(proxy, strconv.Itoa(port)))
		if failure, failed := errors.AsType[net.Error](err); !failed || !failure.Timeout() {
			break
		}
	}
	if err != nil {
		return "", 0, err
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetReadDeadline(time.Now().Add(answerTimeout)) // A TCP connection supports deadlines.
	answer, err := io.ReadAll(io.LimitReader(conn, maxAnswer))
	return string(answer), time.Since(began), err
}

// Await repeats try until it succeeds. If ctx ends first, it returns the error of the last whole attempt.
func Await(ctx context.Context, try func() error) error {
	began, last := time.Now(), ErrNoProxy
	for {
		switch err := try(); {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return last
		default:
			last = err
		}
		select {
		case <-time.After(min(max(time.Since(began)/20, retryInterval), time.Second)):
		case <-ctx.Done():
			return last
		}
	}
}
