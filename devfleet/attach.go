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

// fleetRecord describes a running fleet. Start stores it in a file, from which Attach reads it in another process.
type fleetRecord struct {
	Backend     Backend
	EdgeAddress string
	Clusters    []clusterRecord
}

type clusterRecord struct {
	Name, InternalServer, HubProxy, AuditLog, MetricsURL string
	Node                                                 kind.Cluster
}

func recordPath(dir string) string { return filepath.Join(dir, stateDir, HubName, "fleet.json") }

func (f *Fleet) writeRecord(context.Context) error {
	r := fleetRecord{Backend: f.options.Backend, EdgeAddress: f.edgeAddress}
	for _, c := range f.Clusters() {
		r.Clusters = append(r.Clusters, clusterRecord{Name: c.Name, InternalServer: c.InternalServer, HubProxy: c.HubProxy, AuditLog: c.audit.path, MetricsURL: c.metricsURL, Node: c.kindCluster})
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return os.WriteFile(recordPath(f.options.Dir), data, 0o600)
}

// Attach returns the fleet that another process has started in dir. Use it in the worker processes of a parallel test suite.
//
// Only the process that started a fleet controls it. On an attached fleet, the methods that inject faults or restart processes
// return an error, and [Fleet.Stop] does nothing.
func Attach(dir string) (*Fleet, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(recordPath(dir))
	if err != nil {
		return nil, fmt.Errorf("no fleet is running in %s: %w", dir, err)
	}
	var r fleetRecord
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, fmt.Errorf("read %s: %w", recordPath(dir), err)
	}
	f := &Fleet{options: Options{Dir: dir, Backend: r.Backend}, edgeAddress: r.EdgeAddress}
	for _, recorded := range r.Clusters {
		c := f.newCluster(recorded.Name)
		c.InternalServer, c.HubProxy, c.audit.path, c.metricsURL = recorded.InternalServer, recorded.HubProxy, recorded.AuditLog, recorded.MetricsURL
		c.kindCluster, c.daemon, c.proxy = recorded.Node, notOwned{}, notOwned{}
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

// notOwned replaces the daemon and the fault proxy of an attached cluster, which belong to the process that started the fleet.
type notOwned struct{}

var errAttached = errors.New("only the process that started a fleet can inject faults into it")

func (notOwned) start(context.Context, []string) error { return errAttached }
func (notOwned) kill(context.Context) error            { return errAttached }
func (notOwned) Set(faultproxy.Fault) error            { return errAttached }
