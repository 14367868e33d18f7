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

// Write is a create, update, patch or delete request that an API server has answered, as recorded in its audit log.
type Write struct {
	// Time is when the API server received the request.
	Time time.Time
	// User is the name of the user who made the request or, if the request used impersonation, of the impersonated user.
	User string
	// Verb is "create", "update", "patch", "delete" or "deletecollection".
	Verb string
	// Resource is the plural name of the resource, followed by the subresource if there is one, as in "sandboxes/status".
	Resource string
	// Namespace and Name identify the object.
	Namespace string
	Name      string
	// Code is the HTTP status of the response. It tells successful writes from refused writes and conflicts.
	Code int32
}

// auditLog reads an API server's audit log incrementally. Tests poll Writes, so each line is decoded only once.
type auditLog struct {
	path string

	mu     sync.Mutex
	offset int64
	writes []Write
}

// Writes returns every write that the cluster's API server has answered so far, oldest first. The fleet must have been started
// with [Options.Audit].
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
	// The API server may still be writing the last line, so only complete lines are read.
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) {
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
