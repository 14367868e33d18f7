package kind

import (
	"errors"
	"fmt"
	"maps"
	"os"

	"sigs.k8s.io/yaml"
)

// PublishedPort is a port of the first node that Docker makes reachable from this machine.
type PublishedPort struct {
	ContainerPort uint16 `json:"containerPort"`
	HostPort      uint16 `json:"hostPort"`
	ListenAddress string `json:"listenAddress"`
}

// configWithNodes returns the kind config in a file, or kind's default config if path is empty. It adds workers until the config has
// the given number of nodes. Each worker gets the image and the mounts of the first node.
//
// The config is decoded as a map, so that this module need not depend on kind's.
func configWithNodes(path string, count int, published []PublishedPort) ([]byte, error) {
	config := map[string]any{"apiVersion": "kind.x-k8s.io/v1alpha4", "kind": "Cluster"}
	var declared struct {
		Nodes []map[string]any `json:"nodes"`
	}
	if path != "" {
		data, err := os.ReadFile(path)
		if err == nil {
			err = errors.Join(yaml.Unmarshal(data, &config), yaml.Unmarshal(data, &declared))
		}
		if err != nil {
			return nil, fmt.Errorf("read SEEDBED_KIND_CONFIG: %w", err)
		}
	}
	nodes := declared.Nodes
	if len(nodes) == 0 {
		nodes = []map[string]any{{"role": "control-plane"}}
	}
	for len(nodes) < count {
		worker := maps.Clone(nodes[0])
		maps.DeleteFunc(worker, func(key string, _ any) bool { return key != "image" && key != "extraMounts" })
		worker["role"] = "worker"
		nodes = append(nodes, worker)
	}
	for _, port := range published {
		mappings, _ := nodes[0]["extraPortMappings"].([]any)
		nodes[0]["extraPortMappings"] = append(mappings, port)
	}
	config["nodes"] = nodes
	return yaml.Marshal(config)
}
