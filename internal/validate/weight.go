package validate

import (
	yamltree "go.yaml.in/yaml/v3"
)

// MaxBytes is the most that a pod spec may take, also with its aliases expanded.
const MaxBytes = 1 << 20

// Weight returns about how many bytes a YAML document stands for with its aliases expanded, or just over the limit.
// The library counts what aliases repeat in nodes, so one long string gets past its own check.
func Weight(document *yamltree.Node, limit int) int {
	return weigh(document, limit, map[*yamltree.Node]int{})
}

func weigh(node *yamltree.Node, limit int, known map[*yamltree.Node]int) int {
	if node.Alias != nil {
		node = node.Alias
	}
	if weight, ok := known[node]; ok {
		return weight
	}
	weight := max(1, len(node.Value))
	if node.Anchor != "" {
		known[node] = limit + 1 // if it holds itself
		defer func() { known[node] = weight }()
	}
	for _, child := range node.Content {
		weight = min(weight+weigh(child, limit, known), limit+1)
	}
	return weight
}
