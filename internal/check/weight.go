package check

import (
	yamltree "go.yaml.in/yaml/v3"
)

// MaxBytes is the most that one document may take, also with its aliases expanded.
const MaxBytes = 1 << 20

// TooHeavy reports whether a YAML document is past that. The library counts what aliases repeat in nodes, so one long string gets past it.
func TooHeavy(document *yamltree.Node) bool {
	return weigh(document, map[*yamltree.Node]int{}) > MaxBytes
}

// weigh returns about how many bytes a node stands for, or just over the limit.
func weigh(node *yamltree.Node, known map[*yamltree.Node]int) int {
	if node.Alias != nil {
		node = node.Alias
	}
	if weight, ok := known[node]; ok {
		return weight
	}
	weight := max(1, len(node.Value))
	if node.Anchor != "" {
		known[node] = MaxBytes + 1 // if it holds itself
		defer func() { known[node] = weight }()
	}
	for _, child := range node.Content {
		weight = min(weight+weigh(child, known), MaxBytes+1)
	}
	return weight
}
