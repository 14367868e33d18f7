package userfile

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	yaml11 "go.yaml.in/yaml/v2"
	yamltree "go.yaml.in/yaml/v3"
)

// These limits apply to each document.
const (
	// MaxDocumentBytes is the largest request that an API server accepts.
	MaxDocumentBytes = 3 << 20
	// MaxDepth is the maximum nesting depth of maps and lists.
	MaxDepth = 128
)

var errTooDeep = fmt.Errorf("the document nests deeper than the limit of %d levels", MaxDepth)

// Document is one document of a file.
type Document struct {
	// Line is the number of the line at which the document starts.
	Line int
	JSON []byte
}

// Documents splits text into its documents, converts them to JSON, and skips those that are empty. The text is either a series
// of JSON objects, or YAML, which is interpreted as kubectl interprets it.
func Documents(text []byte) ([]Document, error) {
	if isJSON(text) {
		return jsonDocuments(text)
	}
	lines, err := checkYAML(text)
	if err != nil {
		return nil, err
	}
	// Only this YAML 1.1 decoder interprets values such as "yes" and "0755" as kubectl and Helm do.
	decoder := yaml11.NewDecoder(bytes.NewReader(text))
	var documents []Document
	for _, line := range lines {
		var value any
		if err := decoder.Decode(&value); err != nil {
			return nil, fmt.Errorf("the document at line %d: %w", line, ExplainYAML(text, err))
		}
		if value == nil {
			continue
		}
		document := Document{Line: line}
		if document.JSON, err = json.Marshal(withStringKeys(value)); err != nil {
			return nil, fmt.Errorf("the document at line %d: %w", line, err)
		}
		documents = append(documents, document)
	}
	return documents, nil
}

// Check returns the first error about syntax, size, depth or a repeated key that Documents would return. It is cheaper than
// Documents, because it converts nothing.
func Check(text []byte) (err error) {
	if isJSON(text) {
		_, err = jsonDocuments(text)
	} else {
		_, err = checkYAML(text)
	}
	return err
}

// RepeatedKeyError reports a map that has the same key twice. A decoder would silently drop the first value.
type RepeatedKeyError struct {
	Key             string
	Line, FirstLine int
}

func (e *RepeatedKeyError) Error() string {
	return fmt.Sprintf(`line %d: the key %.60q was already given at line %d: remove one, or put a line of "---" between two documents`, e.Line, e.Key, e.FirstLine)
}

// LastWinsNote describes the effect of the repeated key, for a format in which the last value wins.
func (e *RepeatedKeyError) LastWinsNote() string {
	return fmt.Sprintf("the key %.60q at line %d is replaced by the one at line %d", e.Key, e.FirstLine, e.Line)
}

// checkYAML checks the syntax, size, depth and keys of each document, and returns the lines at which the documents start.
func checkYAML(text []byte) (lines []int, err error) {
	decoder, total := yamltree.NewDecoder(bytes.NewReader(text)), 0
	for {
		var document yamltree.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return lines, nil
		} else if err != nil {
			return nil, ExplainYAML(text, err)
		}
		root := document.Content[0]
		size := ExpandedSize(root, MaxBytes)
		total += size
		if total > MaxBytes {
			return nil, fmt.Errorf("line %d: with its aliases expanded, the file is larger than the limit of 64 MiB", root.Line)
		}
		if size > MaxDocumentBytes && !isList(root) {
			return nil, fmt.Errorf("line %d: with its aliases expanded, the document is larger than the limit of 3 MiB", root.Line)
		}
		if err := checkNode(root, 1); err != nil {
			return nil, err
		}
		lines = append(lines, root.Line)
	}
}

// isList reports whether a document has the key "items", like the List that "kubectl get -o yaml" prints for several objects.
func isList(root *yamltree.Node) bool {
	return root.Kind == yamltree.MappingNode && slices.ContainsFunc(root.Content, func(node *yamltree.Node) bool { return node.Value == "items" })
}

func checkNode(node *yamltree.Node, depth int) error {
	if depth > MaxDepth && len(node.Content) > 0 {
		return fmt.Errorf("line %d: %w", node.Line, errTooDeep)
	}
	keys := keyLines{}
	for i, child := range node.Content {
		if node.Kind == yamltree.MappingNode && i%2 == 0 && child.Tag != "!!merge" {
			if child.Tag == "!!null" {
				return fmt.Errorf("line %d: a key is empty or null: put it in quotes", child.Line)
			}
			if err := keys.add(keyOf(child), child.Line); err != nil {
				return err
			}
		}
		if err := checkNode(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// keyLines maps each key of one map to the number of its line.
type keyLines map[string]int

func (k keyLines) add(key string, line int) error {
	if first, seen := k[key]; seen {
		return &RepeatedKeyError{Key: key, Line: line, FirstLine: first}
	}
	k[key] = line
	return nil
}

// withStringKeys converts the keys of all maps in a decoded YAML value to strings, as JSON requires.
func withStringKeys(value any) any {
	switch value := value.(type) {
	case map[any]any:
		converted := make(map[string]any, len(value))
		for key, entry := range value {
			converted[fmt.Sprint(key)] = withStringKeys(entry)
		}
		return converted
	case []any:
		for i, item := range value {
			value[i] = withStringKeys(item)
		}
	}
	return value
}

// keyOf returns the JSON key for a YAML node. Keys that are written differently, such as "yes" and "on", may become the same
// key.
func keyOf(node *yamltree.Node) string {
	node = cmp.Or(node.Alias, node)
	// The words that are booleans only in YAML 1.1 have at most three letters.
	var key any
	if node.Style == 0 && (node.Tag != "!!str" || len(node.Value) <= 3) && yaml11.Unmarshal([]byte(node.Value), &key) == nil {
		switch key.(type) {
		case bool, int, int64, uint64, float64:
			return fmt.Sprint(key)
		}
	}
	return node.Value
}
