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

// manifestFlags holds the files that -f names. The files may contain objects of any kind, so the objects stay unstructured.
type manifestFlags struct {
	cmd   *cobra.Command
	names []string
}

func addManifestFlags(cmd *cobra.Command) *manifestFlags {
	f := &manifestFlags{cmd: cmd}
	cmd.Flags().StringArrayVarP(&f.names, "filename", "f", nil, `YAML or JSON file, folder of such files, or "-" for standard input; can be repeated`)
	return f
}

func (f *manifestFlags) given() bool { return len(f.names) > 0 }

// parse returns the objects of all files, or none if any file has an error. A mistake in one file therefore changes nothing on
// the hub.
func (f *manifestFlags) parse() (manifests []manifest.Manifest, err error) {
	for _, name := range f.names {
		paths, err := expandPath(name)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			text, err := userfile.Read(path, f.cmd.InOrStdin(), userfile.MaxBytes)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			parsed, err := manifest.Parse(path, text)
			if err != nil {
				return nil, err
			}
			manifests = append(manifests, parsed...)
		}
	}
	if len(manifests) == 0 {
		return nil, errors.New("the files contain no objects")
	}
	return manifests, nil
}

var errStdinTwice = errors.New(`"-" is given twice, and standard input can be read only once`)

// expandPath returns the YAML and JSON files in a folder. Any other path is returned as it is.
func expandPath(name string) (paths []string, err error) {
	if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
		return nil, fmt.Errorf(`%s: URLs are not supported: download the file first, or pipe it to "-f -"`, name)
	}
	if info, err := os.Stat(name); name == userfile.Stdin || err != nil || !info.IsDir() {
		return []string{name}, nil //nolint:nilerr // The caller gets the error when it reads the file.
	}
	entries, err := os.ReadDir(name)
	for _, entry := range entries {
		if !entry.IsDir() && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(entry.Name()))) {
			paths = append(paths, filepath.Join(name, entry.Name()))
		}
	}
	return paths, err
}

// read parses the files, and returns a hub client and the objects, ready to be sent. It asks the hub which kinds are namespaced,
// and gives objects of those kinds the default namespace if they name none.
func (f *manifestFlags) read(hub clusterFlags) (client.Client, []*unstructured.Unstructured, error) {
	manifests, err := f.parse()
	if err != nil {
		return nil, nil, err
	}
	c, err := hub.hubClient()
	if err != nil {
		return nil, nil, err
	}
	namespace, explicit, err := hub.ToRawKubeConfigLoader().Namespace()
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
