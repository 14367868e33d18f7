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
	"github.com/seedbed-dev/seedbed/internal/validate"
)

const maxDepth = userfile.MaxDepth

// merge reads each file by itself. Joined as text, a second that starts with "---" would be lost.
func (doc *Document) merge(spec, resources []byte) (map[string]any, field.ErrorList) {
	first, second := field.NewPath("podSpec"), field.NewPath("k8sResources")
	if len(spec)+len(resources) > MaxBytes {
		return nil, field.ErrorList{field.Forbidden(first, "a pod spec, with its resources, may take at most 1 MiB")}
	}
	var errs field.ErrorList
	read := func(path *field.Path, data []byte) map[string]any {
		tree, err := doc.read(path, data)
		if err != nil {
			errs = append(errs, field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
		return tree
	}
	tree, more := read(first, spec), read(second, resources)
	if len(tree) == 0 && len(errs) == 0 {
		return nil, field.ErrorList{field.Required(first, "the file is empty")}
	}
	for _, key := range slices.Sorted(maps.Keys(more)) {
		switch {
		case slices.ContainsFunc(slices.Collect(maps.Keys(tree)), func(other string) bool { return strings.EqualFold(key, other) }):
			errs = append(errs, field.Forbidden(field.NewPath(key), "both files have this key"))
		case !strings.EqualFold(key, "kubernetesResources"):
			return nil, append(errs, field.Forbidden(second.Child(key), "the only key of this file is kubernetesResources"))
		case tree != nil:
			tree[key] = more[key]
		}
	}
	return tree, errs
}

// read returns what JSON would make of a file, with numbers kept as text.
func (doc *Document) read(path *field.Path, data []byte) (map[string]any, error) {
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
		return nil, errors.New("the file goes on after its JSON")
	case !isMap && value != nil:
		return nil, errors.New("the file must hold a map of keys")
	case deeperThan(value, maxDepth):
		return nil, fmt.Errorf("the file nests more than %d deep", maxDepth)
	}
	// The format lets the last of a repeated key win, and stored applications may rely on that.
	if repeated, ok := errors.AsType[*userfile.RepeatedKeyError](userfile.Check(original)); ok {
		doc.note(path.String(), repeated.Outcome())
	}
	return tree, nil
}

func (doc *Document) fromYAML(path *field.Path, data []byte) ([]byte, error) {
	var first, next yamltree.Node
	documents := yamltree.NewDecoder(bytes.NewReader(data))
	if err := documents.Decode(&first); err != nil && !errors.Is(err, io.EOF) {
		return nil, userfile.ExplainYAML(data, err)
	}
	if validate.Weight(&first, MaxBytes) > MaxBytes {
		return nil, errors.New("with its aliases expanded, the file takes more than 1 MiB")
	}
	if err := documents.Decode(&next); !errors.Is(err, io.EOF) && (err != nil || next.Content[0].Tag != "!!null") {
		doc.note(path.String(), "only the first YAML document is read")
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
