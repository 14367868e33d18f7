package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/userfile"
)

// chartFlags choose the values of a chart.
type chartFlags struct {
	image       string
	pullSecrets []string
	files       []string
	settings    []string
	texts       []string
	cmd         *cobra.Command
}

func addChartFlags(cmd *cobra.Command) *chartFlags {
	f, flags := &chartFlags{cmd: cmd}, cmd.Flags()
	flags.StringVar(&f.image, "image", "", `Seedbed's image (default: the one in use, or "seedbed" with this program's version as tag)`)
	flags.StringArrayVar(&f.pullSecrets, "image-pull-secret", nil, "a Secret in seedbed-system to pull it with")
	flags.StringArrayVar(&f.files, "values", nil, `a file of the chart's values, or "-" for standard input`)
	flags.StringArrayVar(&f.settings, "set", nil, "one of the chart's values, such as replicas=3")
	flags.StringArrayVar(&f.texts, "set-string", nil, "likewise, but always a string, such as image.tag=2027")
	return f
}

func (f *chartFlags) values() (install.Values, error) {
	values := install.Values{}
	for i, path := range f.files {
		if path == userfile.Stdin && slices.Contains(f.files[:i], path) {
			return nil, errStdinTwice
		}
		data, err := userfile.Read(path, f.cmd.InOrStdin(), userfile.MaxBytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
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
	for _, setting := range f.texts {
		if err := strvals.ParseIntoString(setting, values); err != nil {
			return nil, fmt.Errorf("--set-string %s: %w", setting, err)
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
