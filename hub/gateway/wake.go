package gateway

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/sleep"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

func always(*http.Request) bool { return true }

// unlessForLink leaves a Sandbox alone while "seedbed port-forward" has no connection to it. Each connection is a call of its own.
func unlessForLink(req *http.Request) bool { return !link.Requested(req) }

func unlessPassive(req *http.Request) bool { return !link.ParsePort(req.URL).Passive }

// wake returns once the call's workload is awake. If it is a Sandbox that can sleep, it then stays awake until ctx ends.
func (g *Gateway) wake(ctx context.Context, c *call) (err error) {
	sandbox := workload.AsSandbox(c.workload)
	if sandbox == nil || !sleep.Possible(sandbox, c.binding) || c.workload.Finished() {
		return nil
	}
	c.keptAwake = true
	c.startingUntil, err = g.Waker.Wake(ctx, sandbox, c.binding)
	if refusal, refused := errors.AsType[*link.StreamError](err); refused {
		return c.workloadError(int32(refusal.Code), refusal)
	}
	return err
}

// keepAwakeOnceNeeded covers a Sandbox that is given an idle timeout while a call is open.
func (g *Gateway) keepAwakeOnceNeeded(ctx context.Context, c *call) {
	if sandbox := workload.AsSandbox(c.workload); sandbox != nil && !c.keptAwake {
		c.keptAwake = g.Waker.KeepAwakeOnceNeeded(ctx, sandbox, c.binding)
	}
}

// listenInterval is how often a call tries a port on which a new Pod's server does not listen yet.
const listenInterval = 100 * time.Millisecond

// dialPort connects to a port of the workload's Pod. Just after a wake with a new Pod, it waits for the port to open, and tries again
// after a timeout.
func (g *Gateway) dialPort(ctx context.Context, c *call, port link.Port) (net.Conn, error) {
	for {
		port.Starting = g.Clock.Now().Before(c.startingUntil)
		conn, err := g.dialPortOnce(ctx, c, port)
		if status, refused := errors.AsType[*apierrors.StatusError](err); !port.Starting || !refused || status.ErrStatus.Code < http.StatusBadGateway {
			return conn, err
		}
		select {
		case <-time.After(listenInterval):
		case <-ctx.Done():
			return nil, err
		}
	}
}
