package podspec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	yamltree "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/yaml"

	"github.com/seedbed-dev/seedbed/internal/userfile"
)

// mergeFiles parses the two files separately, and merges their keys. If they were concatenated as text, a second file that
// starts with "---" would become a second YAML document, and be ignored.
func (doc *Document) mergeFiles(spec, resources []byte) (map[string]any, field.ErrorList) {
	specPath, resourcesPath := field.NewPath("podSpec"), field.NewPath("k8sResources")
	if len(spec)+len(resources) > MaxBytes {
		return nil, field.ErrorList{field.Forbidden(specPath, "a pod spec and its resources file together must be at most 1 MiB")}
	}
	var errs field.ErrorList
	read := func(path *field.Path, data []byte) map[string]any {
		tree, err := doc.readFile(path, data)
		if err != nil {
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
		return tree
	}
	tree, resourcesTree := read(specPath, spec), read(resourcesPath, resources)
	if len(tree) == 0 && len(errs) == 0 {
		return nil, field.ErrorList{field.Required(specPath, "the file is empty")}
	}
	for _, key := range slices.Sorted(maps.Keys(resourcesTree)) {
		switch {
		case slices.ContainsFunc(slices.Collect(maps.Keys(tree)), func(other string) bool { return strings.EqualFold(key, other) }):
			errs = append(errs, field.Forbidden(field.NewPath(key), "both files have this key"))
		case !strings.EqualFold(key, "kubernetesResources"):
			return nil, append(errs, field.Forbidden(resourcesPath.Child(key), "this file may have only the key kubernetesResources"))
		case tree != nil:
			tree[key] = resourcesTree[key]
		}
	}
	return tree, errs
}

// readFile decodes a YAML or JSON file into generic JSON values. Numbers are kept as json.Number.
func (doc *Document) readFile(path *field.Path, data []byte) (map[string]any, error) {
	data, err := userfile.Text(bytes.NewReader(data), MaxBytes)
	if err != nil {
		return nil, err
	}
	original := data
	if !bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		if data, err = doc.fromYAML(path, data); err != nil {
			return nil, err
		}
	}
	var value any
	reader := json.NewDecoder(bytes.NewReader(data))
	reader.UseNumber()
	if err := reader.Decode(&value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
		}
		return nil, fmt.Errorf("a file that starts with { must be JSON: %w", err)
	}
	tree, isMap := value.(map[string]any)
	switch _, err := reader.Token(); {
	case !errors.Is(err, io.EOF):
		return nil, errors.New("the file has more content after its JSON value")
	case !isMap && value != nil:
		return nil, errors.New("the file must hold a map of keys")
	case deeperThan(value, userfile.MaxDepth):
		return nil, fmt.Errorf("the file nests deeper than the limit of %d levels", userfile.MaxDepth)
	}
	// A repeated key is not an error, because the format lets the last value win, and existing applications may rely on that.
	if repeated, ok := errors.AsType[*userfile.RepeatedKeyError](userfile.Check(original)); ok {
		doc.addNote(path.String(), repeated.LastWinsNote())
	}
	return tree, nil
}

func (doc *Document) fromYAML(path *field.Path, data []byte) ([]byte, error) {
	var first, next yamltree.Node
	documents := yamltree.NewDecoder(bytes.NewReader(data))
	if err := documents.Decode(&first); err != nil && !errors.Is(err, io.EOF) {
		return nil, userfile.ExplainYAML(data, err)
	}
	if userfile.ExpandedSize(&first, MaxBytes) > MaxBytes {
		return nil, errors.New("with its aliases expanded, the file is larger than the limit of 1 MiB")
	}
	if err := documents.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || next.Content[0].Tag != "!!null") {
		doc.addNote(path.String(), "only the first YAML document is read")
	}
	converted, err := yaml.YAMLToJSON(data)
	return converted, userfile.ExplainYAML(data, err)
}

func deeperThan(value any, depth int) bool {
	children, _ := value.([]any)
	if fields, ok := value.(map[string]any); ok {
		children = slices.Collect(maps.Values(fields))
	}
	return depth < 0 || slices.ContainsFunc(children, func(child any) bool { return deeperThan(child, depth-1) })
}
