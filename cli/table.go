package cli

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// printTable prints a header and its rows, or ifEmpty. Cells come from tenants and
// spokes, so nothing in them may steer the terminal.
func printTable(out io.Writer, rows [][]string, ifEmpty string) error {
	if len(rows) == 1 {
		_, err := fmt.Fprintln(out, ifEmpty)
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if cells[i] = text.Printable(cell); cell == "" && i < len(row)-1 {
				cells[i] = "-"
			}
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush reports any error
	}
	return table.Flush()
}
