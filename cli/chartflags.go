package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/seedbed-dev/seedbed/internal/install"
	"github.com/seedbed-dev/seedbed/internal/userfile"
)

// chartFlags are the flags that set the values of a Helm chart.
type chartFlags struct {
	image       string
	pullSecrets []string
	valueFiles  []string
	setValues   []string
	setStrings  []string
	cmd         *cobra.Command
}

func addChartFlags(cmd *cobra.Command) *chartFlags {
	f, flags := &chartFlags{cmd: cmd}, cmd.Flags()
	flags.StringVar(&f.image, "image", "", `Seedbed's container image (default: the image that is already installed, or "seedbed" with this program's version as its tag)`)
	flags.StringArrayVar(&f.pullSecrets, "image-pull-secret", nil, "name of a Secret in seedbed-system with which to pull Seedbed's image; can be repeated")
	flags.StringArrayVar(&f.valueFiles, "values", nil, `YAML file of values for the Helm chart, or "-" for standard input; can be repeated`)
	flags.StringArrayVar(&f.setValues, "set", nil, "set a value of the Helm chart, such as replicas=3; can be repeated")
	flags.StringArrayVar(&f.setStrings, "set-string", nil, "set a value of the Helm chart as a string, even if it looks like a number, such as image.tag=2027; can be repeated")
	return f
}

// values merges the flags into one set of values. As in Helm, --set overrides --values, and a later file overrides an earlier
// one.
func (f *chartFlags) values() (install.Values, error) {
	values := install.Values{}
	for i, path := range f.valueFiles {
		if path == userfile.Stdin && slices.Contains(f.valueFiles[:i], path) {
			return nil, errStdinTwice
		}
		data, err := userfile.Read(path, f.cmd.InOrStdin(), userfile.MaxBytes)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		fileValues, err := install.ReadValues(data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		values = install.Merge(values, fileValues)
	}
	for _, setting := range f.setValues {
		if err := strvals.ParseInto(setting, values); err != nil {
			return nil, fmt.Errorf("--set %s: %w", setting, err)
		}
	}
	for _, setting := range f.setStrings {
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
