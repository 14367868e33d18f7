package devfleet

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/seedbed-dev/seedbed/devfleet/internal/kind"
	"github.com/seedbed-dev/seedbed/internal/faultproxy"
)

// record is what Attach needs to know of a running fleet.
type record struct {
	Backend  Backend
	Clusters []clusterRecord
}

type clusterRecord struct {
	Name, InternalServer, AuditLog, MetricsURL string
	Node                                       kind.Cluster
}

func recordPath(dir string) string { return filepath.Join(dir, stateDir, HubName, "fleet.json") }

func (f *Fleet) writeRecord(context.Context) error {
	r := record{Backend: f.options.Backend}
	for _, c := range f.Clusters() {
		r.Clusters = append(r.Clusters, clusterRecord{Name: c.Name, InternalServer: c.InternalServer, AuditLog: c.audit.path, MetricsURL: c.metricsURL, Node: c.node})
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(recordPath(f.options.Dir), data, 0o600)
}

// Attach returns the fleet that another process has started in dir, for the workers of a
// parallel suite. It cannot be broken or stopped from here: its Stop does nothing.
func Attach(dir string) (*Fleet, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(recordPath(dir))
	if err != nil {
		return nil, fmt.Errorf("no fleet is running in %s: %w", dir, err)
	}
	var r record
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("read %s: %w", recordPath(dir), err)
	}
	f := &Fleet{options: Options{Dir: dir, Backend: r.Backend}}
	for _, recorded := range r.Clusters {
		c := f.newCluster(recorded.Name)
		c.InternalServer, c.audit.path, c.metricsURL = recorded.InternalServer, recorded.AuditLog, recorded.MetricsURL
		c.node, c.seedbed, c.proxy = recorded.Node, elsewhere{}, elsewhere{}
		if err := c.connectByKubeconfig(); err != nil {
			return nil, err
		}
		if c.Name == HubName {
			f.hub = c
		} else {
			f.spokes = append(f.spokes, c)
		}
	}
	return f, nil
}

// elsewhere stands for a program or a proxy that another process has charge of.
type elsewhere struct{}

var errAttached = errors.New("only the process that started a fleet can break it")

func (elsewhere) start(context.Context, []string) error { return errAttached }
func (elsewhere) kill(context.Context) error            { return errAttached }
func (elsewhere) Set(faultproxy.Fault) error            { return errAttached }
