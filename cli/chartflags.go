package cli

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/seedbed-dev/seedbed/internal/install"
)

// chartFlags choose the values of a chart.
type chartFlags struct {
	image       string
	pullSecrets []string
	files       []string
	settings    []string
}

func addChartFlags(cmd *cobra.Command) *chartFlags {
	f, flags := &chartFlags{}, cmd.Flags()
	flags.StringVar(&f.image, "image", "", `Seedbed's image (default: the one in use, or "seedbed" with this program's version as tag)`)
	flags.StringArrayVar(&f.pullSecrets, "image-pull-secret", nil, "a Secret in seedbed-system to pull it with")
	flags.StringArrayVar(&f.files, "values", nil, "a file of the chart's values")
	flags.StringArrayVar(&f.settings, "set", nil, "one of the chart's values, such as replicas=3")
	return f
}

func (f *chartFlags) values() (install.Values, error) {
	values := install.Values{}
	for _, path := range f.files {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		more, err := install.ReadValues(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		values = install.Merge(values, more)
	}
	for _, setting := range f.settings {
		if err := strvals.ParseInto(setting, values); err != nil {
			return nil, fmt.Errorf("--set %s: %w", setting, err)
		}
	}
	if f.image != "" {
		values = install.Merge(values, install.ImageValues(f.image))
	}
	if len(f.pullSecrets) > 0 {
		var secrets []any
		for _, name := range f.pullSecrets {
			secrets = append(secrets, install.Values{"name": name})
		}
		values["imagePullSecrets"] = secrets
	}
	return values, nil
}
