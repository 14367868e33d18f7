package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"
	utilerrors "k8s.io/apimachinery/pkg/util/errors"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/seedbed-dev/seedbed/internal/progress"
	"github.com/seedbed-dev/seedbed/internal/render/plan"
	"github.com/seedbed-dev/seedbed/internal/scheme"
	"github.com/seedbed-dev/seedbed/internal/text"
)

// printObjects prints them as kubectl would apply them.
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

func warn(cmd *cobra.Command, format string, args ...any) {
	progress.To(cmd.ErrOrStderr())(format, args...)
}

// listErrors gives each error a line of its own.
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
