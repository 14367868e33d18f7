package manual

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/seedbed-dev/seedbed/cli"
	"github.com/seedbed-dev/seedbed/cli/demo"
)

// connectionFlags are listed once, because nearly every command has them.
var connectionFlags = []string{"kubeconfig", "context", "as", "as-group", "request-timeout"}

func TestCommandReference(t *testing.T) {
	root := cli.New()
	root.AddCommand(demo.New())
	commands := subcommands(root)

	p := newPage("Commands and flags", "the commands in cli/",
		"`seedbed COMMAND --help` shows the same text. The commands that call a cluster for you also take kubectl's flags `--"+strings.Join(connectionFlags, "`, `--")+"`.")
	p.table("Command", "Purpose")
	for _, cmd := range commands {
		p.row(fmt.Sprintf("[%s](#%s)", code(cmd.CommandPath()), anchor(cmd.CommandPath())), prose(cmd.Short))
	}
	for _, cmd := range commands {
		p.paragraph("## %s", cmd.CommandPath())
		p.paragraph("```text\n%s\n\n%s\n```", cmd.UseLine(), cmp.Or(cmd.Long, cmd.Short+"."))
		if cmd.Example != "" {
			p.paragraph("```sh\n%s\n```", strings.TrimSpace(strings.ReplaceAll(cmd.Example, "\n  ", "\n")))
		}
		writeFlags(p, cmd)
	}
	p.expectInFile(t, "commands.md")
}

func subcommands(parent *cobra.Command) (all []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.Hidden {
			all = append(append(all, cmd), subcommands(cmd)...)
		}
	}
	return all
}

func writeFlags(p *page, cmd *cobra.Command) {
	var rows [][]string
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || slices.Contains(connectionFlags, flag.Name) {
			return
		}
		valueType, usage := pflag.UnquoteUsage(flag)
		names := []string{strings.TrimSpace("--" + flag.Name + " " + valueType)}
		if flag.Shorthand != "" {
			names = slices.Insert(names, 0, "-"+flag.Shorthand)
		}
		defaultValue := flag.DefValue
		if flag.Value.Type() != "string" && slices.Contains([]string{"false", "0", "0s", "[]"}, defaultValue) {
			defaultValue = ""
		}
		rows = append(rows, []string{code(names...), code(defaultValue), prose(usage)})
	})
	p.tableOf(rows, "Flag", "Default", "Description")
}
