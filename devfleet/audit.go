package devfleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"
	"sync"
	"time"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

// Write is one create, update, patch or delete that an API server answered.
type Write struct {
	Time time.Time
	User string
	Verb string
	// Resource includes any subresource, as in "sandboxes/status".
	Resource  string
	Namespace string
	Name      string
	// Code is the HTTP status, so refused writes and conflicts can be told apart.
	Code int32
}

// auditLog follows an API server's audit log. It decodes each line once, because tests poll Writes.
type auditLog struct {
	path string

	mu     sync.Mutex
	offset int64
	writes []Write
}

// Writes returns every write to the cluster so far, oldest first. It needs Options.Audit.
func (c *Cluster) Writes() ([]Write, error) {
	if c.audit.path == "" {
		return nil, errors.New("the fleet was started without Options.Audit")
	}
	return c.audit.read()
}

func (l *auditLog) read() ([]Write, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	file, err := os.Open(l.path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.NewSectionReader(file, l.offset, math.MaxInt64-l.offset))
	if err != nil {
		return nil, err
	}
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) { // The last line may be incomplete.
		var event auditv1.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("read %s: %w", l.path, err)
		}
		l.offset += int64(len(line))
		if object := event.ObjectRef; object != nil && event.ResponseStatus != nil {
			l.writes = append(l.writes, Write{
				Time: event.RequestReceivedTimestamp.Time, User: cmp.Or(event.ImpersonatedUser, &event.User).Username, Verb: event.Verb,
				Resource: path.Join(object.Resource, object.Subresource), Namespace: object.Namespace, Name: object.Name,
				Code: event.ResponseStatus.Code,
			})
		}
	}
	return slices.Clone(l.writes), nil
}
