// Package install installs, upgrades and removes the hub and the seedlet without the helm program. It renders the same charts
// with Helm's template engine, and applies the result server-side.
package install

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/engine"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/install/crds"
	"github.com/seedbed-dev/seedbed/internal/userfile"
	"github.com/seedbed-dev/seedbed/internal/version"
	"github.com/seedbed-dev/seedbed/manifests"
)

// Chart is the name of a chart. The chart's Deployment, ServiceAccount and Lease have the same name.
type Chart string

// The charts.
const (
	Hub     Chart = "seedbed-hub"
	Seedlet Chart = "seedbed-seedlet"
)

// Values are a chart's values. The chart's schema validates them.
type Values = map[string]any

// Labels returns the labels of every object of the chart, except its CRDs.
func (c Chart) Labels() client.MatchingLabels {
	return client.MatchingLabels{"app.kubernetes.io/name": string(c), crds.OwnerLabel: crds.Owner}
}

// Render returns the chart's objects. They are unstructured, because they are of many kinds.
func (c Chart) Render(ctx context.Context, values Values) ([]*unstructured.Unstructured, error) {
	files, err := c.files()
	if err != nil {
		return nil, err
	}
	chart, err := loader.LoadFiles(files)
	if err != nil {
		return nil, err
	}
	chart.Metadata.AppVersion = version.Current
	all, err := chartutil.ToRenderValues(chart, withoutEmptyKeys(values), common.ReleaseOptions{Name: string(c), Namespace: seedbed.SystemNamespace}, nil)
	if err != nil && strings.Contains(err.Error(), "want string") {
		return nil, fmt.Errorf("%w(put such a value in quotes in a file, or give it with --set-string)", err)
	} else if err != nil {
		return nil, err
	}
	rendered, err := engine.Engine{}.RenderWithContext(ctx, chart, all)
	if err != nil {
		return nil, err
	}

	var objects []*unstructured.Unstructured
	for _, name := range slices.Sorted(maps.Keys(rendered)) {
		for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(rendered[name])); strings.HasSuffix(name, ".yaml"); {
			obj := &unstructured.Unstructured{}
			if err := decoder.Decode(&obj.Object); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if obj.Object != nil {
				objects = append(objects, obj)
			}
		}
	}
	return objects, nil
}

func (c Chart) files() (files []*archive.BufferedFile, err error) {
	root := "charts/" + string(c)
	err = fs.WalkDir(manifests.Files, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := manifests.Files.ReadFile(path)
		files = append(files, &archive.BufferedFile{Name: strings.TrimPrefix(path, root+"/"), Data: data})
		return err
	})
	return files, err
}

// ReadValues decodes a values file. As in Helm, each YAML document overrides those before it.
func ReadValues(text []byte) (Values, error) {
	documents, err := userfile.Documents(text)
	if err != nil {
		return nil, err
	}
	values := Values{}
	for _, document := range documents {
		var more Values
		if err := utiljson.Unmarshal(document.JSON, &more); err != nil {
			return nil, fmt.Errorf("line %d: the values must be a map, such as replicas: 3", document.Line)
		}
		values = Merge(values, more)
	}
	return values, nil
}

// withoutEmptyKeys removes the keys that have no value, so that the chart's defaults apply. For such a key Helm would remove
// the default, which the templates need. Keys under "resources" are kept, because removing a default is useful there.
func withoutEmptyKeys(values Values) Values {
	kept := Values{}
	for key, value := range values {
		if section, isSection := value.(Values); isSection && key != "resources" {
			kept[key] = withoutEmptyKeys(section)
		} else if value != nil || key == "resources" {
			kept[key] = value
		}
	}
	return kept
}

// Merge returns base merged recursively with overrides.
func Merge(base, overrides Values) Values {
	return loader.MergeMaps(base, overrides)
}

// ImageValues returns the values that select an image such as "repository:tag" or "repository@digest".
func ImageValues(image string) Values {
	repository, digest, _ := strings.Cut(image, "@")
	tag := ""
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") {
		repository, tag = repository[:colon], repository[colon+1:]
	}
	return Values{"image": Values{"repository": repository, "tag": tag, "digest": digest}}
}
