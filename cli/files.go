package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/cli/manifest"
	"github.com/seedbed-dev/seedbed/internal/userfile"
)

// files are the manifests that -f names. They may hold any kind, so they stay unstructured.
type files struct {
	cluster cluster
	cmd     *cobra.Command
	names   []string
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
	f.cmd = cmd
	cmd.Flags().StringArrayVarP(&f.names, "filename", "f", nil, `a YAML or JSON file, a folder of them, or "-" for standard input`)
}

func (f *files) given() bool { return len(f.names) > 0 }

// parse returns every object or none, so that a mistake in one file changes nothing.
func (f *files) parse() (manifests []manifest.Manifest, err error) {
	for _, name := range f.names {
		paths, err := expand(name)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			text, err := userfile.Read(path, f.cmd.InOrStdin(), userfile.MaxBytes)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			more, err := manifest.Parse(path, text)
			if err != nil {
				return nil, err
			}
			manifests = append(manifests, more...)
		}
	}
	if len(manifests) == 0 {
		return nil, errors.New("the files hold no objects")
	}
	return manifests, nil
}

var errStdinTwice = errors.New(`"-" is given twice, and standard input can be read only once`)

// expand lists a folder's YAML and JSON files.
func expand(name string) (paths []string, err error) {
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		return nil, fmt.Errorf("%s: download it first, or pipe it to -f -", name)
	}
	if info, err := os.Stat(name); name == userfile.Stdin || err != nil || !info.IsDir() {
		return []string{name}, nil //nolint:nilerr // reading the file reports it
	}
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			paths = append(paths, filepath.Join(name, entry.Name()))
		}
	}
	return paths, err
}

// read also gives each object its namespace, by what the hub says of its kind.
func (f *files) read() (client.Client, []*unstructured.Unstructured, error) {
	manifests, err := f.parse()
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
	for _, document := range manifests {
		obj := document.Unstructured
		switch namespaced, err := c.IsObjectNamespaced(obj); {
		case err != nil:
			return nil, nil, cmp.Or(document.CheckKind(), fmt.Errorf("%s: %w", document.Source, err))
		case obj.GetName() == "":
			return nil, nil, fmt.Errorf("%s: a %s has no metadata.name", document.Source, obj.GetKind())
		case namespaced && obj.GetNamespace() == "":
			obj.SetNamespace(namespace)
		case namespaced && explicit && obj.GetNamespace() != namespace:
			return nil, nil, fmt.Errorf("%s: %s is in namespace %s, but --namespace says %s", document.Source, nameOf(obj), obj.GetNamespace(), namespace)
		}
		manifest.DropServerFields(obj)
		objects = append(objects, obj)
	}
	return c, objects, manifest.CheckDistinct(manifests)
}

func nameOf(obj *unstructured.Unstructured) string {
	return strings.ToLower(obj.GetKind()) + "/" + obj.GetName()
}
