package cli

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	yamltree "go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/check"
)

// files are the manifests that -f names. They may hold any kind, so they stay unstructured.
type files struct {
	cluster cluster
	options resource.FilenameOptions
}

func addFileFlags(cmd *cobra.Command) *files {
	f := addOptionalFileFlags(cmd)
	cobra.CheckErr(cmd.MarkFlagRequired("filename"))
	return f
}

func addOptionalFileFlags(cmd *cobra.Command) *files {
	f := &files{cluster: addClusterFlags(cmd, namespaced)}
	f.addFlag(cmd)
	return f
}

func (f *files) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP(&f.options.Filenames, "filename", "f", nil, `a YAML or JSON file, a folder of them, or "-" for standard input`)
}

func (f *files) given() bool { return len(f.options.Filenames) > 0 }

// parse returns every object or none, so that a mistake in one file changes nothing.
func (f *files) parse() ([]*resource.Info, error) {
	builder := resource.NewLocalBuilder().Unstructured().ContinueOnError()
	for _, name := range f.options.Filenames {
		paths, err := expand(name)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			data, err := readDocuments(path)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			builder.Stream(bytes.NewReader(data), path)
		}
	}
	infos, err := builder.Flatten().Do().Infos()
	if err == nil && len(infos) == 0 {
		err = errors.New("the files hold no objects")
	}
	return infos, err
}

// expand lists a folder's files.
func expand(name string) (paths []string, err error) {
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		return nil, fmt.Errorf("%s: download it first, or pipe it to -f -", name)
	}
	if name == "-" {
		return []string{os.Stdin.Name()}, nil
	}
	visitors, err := resource.ExpandPathsToFileVisitors(nil, name, false, resource.FileExtensions, nil)
	for _, visitor := range visitors {
		paths = append(paths, visitor.(*resource.FileVisitor).Path)
	}
	return paths, err
}

// readDocuments refuses an alias bomb before the builder expands it. Other mistakes are the builder's to word.
func readDocuments(path string) ([]byte, error) {
	file := os.Stdin
	if path != file.Name() {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, errors.Unwrap(err)
		}
		defer func() { _ = file.Close() }()
	}
	data, err := io.ReadAll(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	for documents, next := yamltree.NewDecoder(bytes.NewReader(data)), (yamltree.Node{}); err == nil && documents.Decode(&next) == nil; {
		if check.TooHeavy(&next) {
			err = errors.New("a document takes more than 1 MiB, with its aliases expanded")
		}
	}
	return data, err
}

// read also gives each object its namespace, by what the cluster says of its kind.
func (f *files) read() (client.Client, []*unstructured.Unstructured, error) {
	infos, err := f.parse()
	if err != nil {
		return nil, nil, err
	}
	c, err := f.cluster.client()
	if err != nil {
		return nil, nil, err
	}
	namespace, explicit, err := f.cluster.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, nil, err
	}

	var objects []*unstructured.Unstructured
	for _, info := range infos {
		obj := info.Object.(*unstructured.Unstructured)
		switch namespaced, err := c.IsObjectNamespaced(obj); {
		case err != nil:
			return nil, nil, fmt.Errorf("%s: %w", info.Source, err)
		case obj.GetName() == "":
			return nil, nil, fmt.Errorf("%s: a %s has no metadata.name", info.Source, obj.GetKind())
		case namespaced && obj.GetNamespace() == "":
			obj.SetNamespace(namespace)
		case namespaced && explicit && obj.GetNamespace() != namespace:
			return nil, nil, fmt.Errorf("%s: %s is in namespace %s, but --namespace says %s", info.Source, nameOf(obj), obj.GetNamespace(), namespace)
		}
		objects = append(objects, obj)
	}
	return c, objects, nil
}

func nameOf(obj *unstructured.Unstructured) string {
	return strings.ToLower(obj.GetKind()) + "/" + obj.GetName()
}
