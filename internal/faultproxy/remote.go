package faultproxy

import (
	"encoding/json"
	"errors"
	"io"
	"sync"
)

// Serve lets a Remote control the proxy. It applies each fault that it reads from in, and echoes it to out. It closes the proxy and returns
// when in is closed, so the proxy cannot outlive its Remote.
func (p *Proxy) Serve(in io.Reader, out io.Writer) (err error) {
	for requests := json.NewDecoder(in); err == nil; {
		var fault Fault
		if err = requests.Decode(&fault); err == nil {
			err = errors.Join(p.Set(fault), json.NewEncoder(out).Encode(fault))
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return errors.Join(err, p.Close())
}

// Remote controls a proxy in another process.
type Remote struct {
	mu        sync.Mutex
	requests  *json.Encoder
	responses *json.Decoder
}

// NewRemote returns a Remote, given the input and output of a process that runs Serve.
func NewRemote(in io.Writer, out io.Reader) *Remote {
	return &Remote{requests: json.NewEncoder(in), responses: json.NewDecoder(out)}
}

// Set changes the fault, and returns once the proxy has applied it.
func (r *Remote) Set(fault Fault) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.requests.Encode(fault); err != nil {
		return err
	}
	return r.responses.Decode(&fault)
}
