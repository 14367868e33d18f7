package devfleet

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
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

// Writes returns every write to the cluster so far, oldest first. It needs Options.Audit.
func (c *Cluster) Writes() ([]Write, error) {
	if c.auditLog == "" {
		return nil, errors.New("the fleet was started without Options.Audit")
	}
	data, err := os.ReadFile(c.auditLog)
	if err != nil {
		return nil, err
	}
	var writes []Write
	for line := range bytes.Lines(data[:bytes.LastIndexByte(data, '\n')+1]) { // the last may be half written
		var event auditv1.Event
		if err := json.Unmarshal(line, &event); err != nil {
			return nil, fmt.Errorf("read %s: %w", c.auditLog, err)
		}
		object := event.ObjectRef
		if object == nil || event.ResponseStatus == nil {
			continue
		}
		user := cmp.Or(event.ImpersonatedUser, &event.User)
		writes = append(writes, Write{
			Time: event.RequestReceivedTimestamp.Time, User: user.Username, Verb: event.Verb,
			Resource: path.Join(object.Resource, object.Subresource), Namespace: object.Namespace, Name: object.Name,
			Code: event.ResponseStatus.Code,
		})
	}
	return writes, nil
}
