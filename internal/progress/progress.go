// Package progress lets long-running commands print what they are doing, and what they are waiting for.
package progress

import (
	"context"
	"fmt"
	"io"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/seedbed-dev/seedbed/internal/text"
)

// Printf reports one line of progress.
type Printf func(format string, args ...any)

// To returns a Printf that writes lines to out. It replaces control characters, so that a message cannot control the terminal.
func To(out io.Writer) Printf {
	return func(format string, args ...any) {
		_, _ = fmt.Fprintln(out, text.Printable(fmt.Sprintf(format, args...)))
	}
}

// Await polls check until it returns "" or an error, or until ctx ends. check returns what is still awaited. Await prints each
// new value, and names the last one in its error.
func Await(ctx context.Context, say Printf, check func(context.Context) (awaited string, err error)) error {
	return AwaitEvery(ctx, 250*time.Millisecond, say, check)
}

// AwaitEvery is like Await, with another polling interval.
func AwaitEvery(ctx context.Context, interval time.Duration, say Printf, check func(context.Context) (awaited string, err error)) error {
	var last string
	err := wait.PollUntilContextCancel(ctx, interval, true, func(ctx context.Context) (bool, error) {
		awaited, err := check(ctx)
		if err == nil && awaited != "" && awaited != last {
			last = awaited
			say("Waiting for %s.", awaited)
		}
		return awaited == "" && err == nil, err
	})
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("gave up waiting for %s: %w", last, ctx.Err())
	}
	return err
}

// Some lists the first few names, and counts the rest.
func Some(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
