package demo

import (
	"encoding/json"
	"io"

	"github.com/seedbed-dev/seedbed/devfleet"
)

// fleetJSON is the output of "seedbed demo up -o json". docs/devfleet.md documents it.
type fleetJSON struct {
	Dir    string        `json:"dir"`
	Hub    clusterJSON   `json:"hub"`
	Spokes []clusterJSON `json:"spokes"`
}

type clusterJSON struct {
	Name           string `json:"name"`
	Kubeconfig     string `json:"kubeconfig"`
	Server         string `json:"server"`
	InternalServer string `json:"internalServer"`
}

func printJSON(out io.Writer, dir directory) error {
	fleet, err := devfleet.Attach(string(dir))
	if err != nil {
		return err
	}
	describe := func(c *devfleet.Cluster) clusterJSON {
		return clusterJSON{Name: c.Name, Kubeconfig: c.Kubeconfig, Server: c.Config.Host, InternalServer: c.InternalServer}
	}
	description := fleetJSON{Dir: string(dir), Hub: describe(fleet.Hub())}
	for _, spoke := range fleet.Spokes() {
		description.Spokes = append(description.Spokes, describe(spoke))
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(description)
}
