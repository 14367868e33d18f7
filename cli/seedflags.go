package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/labels"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/cli/membership"
)

// seedFlags describe a Seed.
type seedFlags struct {
	declaration membership.Declaration
	datacenters []string
}

func addSeedFlags(cmd *cobra.Command) *seedFlags {
	f, flags := &seedFlags{}, cmd.Flags()
	flags.StringToStringVar(&f.declaration.Labels, "label", nil, "a label of the Seed, such as region=eu")
	flags.StringVar(&f.declaration.Location, "location", "", "where the cluster is, for people")
	flags.StringVar(&f.declaration.Country, "country", "", "its country's two-letter code")
	flags.StringArrayVar(&f.datacenters, "datacenter", nil, "a datacenter as NAME, or NAME:KEY=VALUE,... with the labels of its nodes")
	return f
}

func (f *seedFlags) declare(name string) (membership.Declaration, error) {
	d := f.declaration
	d.Name, d.Datacenters = name, map[string]seedbed.Datacenter{}
	for _, flag := range f.datacenters {
		datacenter, selector, _ := strings.Cut(flag, ":")
		nodes, err := labels.ConvertSelectorToLabelsMap(selector)
		if err != nil {
			return d, fmt.Errorf("--datacenter %s: %w", flag, err)
		}
		d.Datacenters[datacenter] = seedbed.Datacenter{PodSettings: seedbed.PodSettings{NodeSelector: nodes}}
	}
	return d, nil
}
