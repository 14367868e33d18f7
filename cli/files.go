package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/cli-runtime/pkg/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"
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
	for _, name := range f.options.Filenames {
		if strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
			return nil, fmt.Errorf("%s: download it first, or pipe it to -f -", name)
		}
	}
	infos, err := resource.NewLocalBuilder().Unstructured().ContinueOnError().FilenameParam(false, &f.options).Flatten().Do().Infos()
	if err == nil && len(infos) == 0 {
		err = errors.New("the files hold no objects")
	}
	return infos, err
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
