package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/duration"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// printObjects prints objects as YAML manifests that kubectl can apply.
func printObjects(out io.Writer, objects ...client.Object) error {
	printer := &printers.YAMLPrinter{}
	for _, obj := range objects {
		if kind, err := apiutil.GVKForObject(obj, scheme.Scheme); err == nil {
			obj.GetObjectKind().SetGroupVersionKind(kind)
		}
		manifest, err := plan.Manifest(obj)
		if err = cmp.Or(err, printer.PrintObj(manifest, out)); err != nil {
			return err
		}
	}
	return nil
}

// warn prints one line to standard error.
func warn(cmd *cobra.Command, format string, args ...any) {
	progress.To(cmd.ErrOrStderr())(format, args...)
}

// listErrors returns an error that says that subject is not valid, and lists each error within err on its own line. It returns
// nil if err is nil.
func listErrors(subject string, err error) error {
	if err == nil {
		return nil
	}
	all := []error{err}
	if aggregate, ok := errors.AsType[utilerrors.Aggregate](err); ok {
		all = aggregate.Errors()
	}
	var lines []string
	for _, err := range all {
		lines = append(lines, "\n  "+text.Printable(err.Error()))
	}
	return fmt.Errorf("%s is not valid:%s", subject, strings.Join(lines, ""))
}

func age(since metav1.Time, now time.Time) string {
	return duration.HumanDuration(now.Sub(since.Time))
}

// printTable prints a table whose first row is the header. If there is no other row, it prints ifEmpty instead. Cells come from
// tenants and spokes, so control characters are removed from them.
func printTable(out io.Writer, rows [][]string, ifEmpty string) error {
	if len(rows) == 1 {
		_, err := fmt.Fprintln(out, ifEmpty)
		return err
	}
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = text.Printable(cell)
			if cell == "" && i < len(row)-1 {
				cells[i] = "-"
			}
		}
		_, _ = fmt.Fprintln(table, strings.Join(cells, "\t")) // Flush reports any error.
	}
	return table.Flush()
}
