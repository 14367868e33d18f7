// Package faultproxy is a TCP proxy that can refuse, black-hole or delay its traffic.
package faultproxy

import (
	"bytes"
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

const (
	dialTimeout = 5 * time.Second
	chunkSize   = 32 << 10
	// window is how many chunks can be buffered in one direction of one connection.
	window = 256
)

// Fault says what the proxy does to traffic. The zero value forwards it unchanged.
type Fault struct {
	// Refuse closes every connection.
	Refuse bool
	// Hold forwards nothing, and closes no connection. The held data arrives once the fault ends, just as TCP would retransmit
	// dropped packets.
	Hold bool
	// Delay is added in each direction.
	Delay time.Duration
}

// Proxy forwards connections to one address, and optionally those of ListenForCONNECT.
type Proxy struct {
	address   string
	listeners []net.Listener
	running   sync.WaitGroup

	mu    sync.Mutex
	fault Fault
	// changed is signalled with each new fault.
	changed *sync.Cond
	conns   map[net.Conn]bool
}

// Listen starts a proxy that runs until Close.
func Listen(ctx context.Context, address, target string) (*Proxy, error) {
	p := &Proxy{conns: map[net.Conn]bool{}}
	p.changed = sync.NewCond(&p.mu)
	var err error
	if p.address, err = p.listen(ctx, address, func(net.Conn) (string, error) { return target, nil }); err != nil {
		return nil, err
	}
	return p, nil
}

// listen forwards each connection at the address to where targetOf says, and returns the address that it listens on.
func (p *Proxy) listen(ctx context.Context, address string, targetOf func(client net.Conn) (string, error)) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return "", err
	}
	p.listeners = append(p.listeners, listener)
	p.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(context.WithoutCancel(ctx), conn, targetOf) })
		}
	})
	return listener.Addr().String(), nil
}

// Address returns the host and port to connect to.
func (p *Proxy) Address() string { return p.address }

// Set changes the fault, also for open connections. It always returns nil.
func (p *Proxy) Set(fault Fault) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fault = fault
	if fault.Refuse {
		for conn := range p.conns {
			_ = conn.Close()
		}
	}
	p.changed.Broadcast()
	return nil
}

// Close ends the proxy and its connections.
func (p *Proxy) Close() error {
	var err error
	for _, listener := range p.listeners {
		err = errors.Join(err, listener.Close())
	}
	err = errors.Join(err, p.Set(Fault{Refuse: true}))
	p.running.Wait()
	return err
}

func (p *Proxy) serve(ctx context.Context, client net.Conn, targetOf func(net.Conn) (string, error)) {
	defer p.drop(client)
	if !p.admit(client) {
		return
	}
	target, err := targetOf(client)
	if err != nil {
		return
	}
	server, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", target)
	if err != nil {
		return
	}
	defer p.drop(server)
	if !p.admit(server) {
		return
	}
	var directions sync.WaitGroup
	directions.Go(func() { p.forward(server, client) })
	directions.Go(func() { p.forward(client, server) })
	directions.Wait()
}

func (p *Proxy) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[conn] = true
	return !p.fault.Refuse
}

func (p *Proxy) drop(conn net.Conn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, conn)
	_ = conn.Close()
}

type chunk struct {
	data []byte
	read time.Time
}

// forward copies one direction of a connection. It reads ahead of its writes, so that a delay adds latency and does not limit
// bandwidth.
func (p *Proxy) forward(to, from net.Conn) {
	chunks := make(chan chunk, window)
	go func() {
		defer close(chunks)
		buffer := make([]byte, chunkSize)
		for {
			n, err := from.Read(buffer)
			chunks <- chunk{data: bytes.Clone(buffer[:n]), read: time.Now()}
			if err != nil {
				return
			}
		}
	}()
	for next := range chunks {
		time.Sleep(time.Until(next.read.Add(p.awaitPassage().Delay)))
		if _, err := to.Write(next.data); err != nil {
			_ = from.Close()
		}
	}
	_ = to.Close()
}

func (p *Proxy) awaitPassage() Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.fault.Hold {
		p.changed.Wait()
	}
	return p.fault
}
