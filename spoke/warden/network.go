package warden

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/seedbed-dev/seedbed/internal/netcheck"
)

// checkNetwork runs netcheck.Command. A file is read again for each attempt, because the Pod's rule may change, or be removed, meanwhile.
func checkNetwork(ctx context.Context, proxy, timeout, checkOrFile string) error {
	limit, err := time.ParseDuration(timeout)
	if err != nil {
		return err
	}
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	var reported error
	return netcheck.Await(ctx, func() error {
		text := []byte(checkOrFile)
		if filepath.IsAbs(checkOrFile) {
			if text, err = os.ReadFile(checkOrFile); err != nil || len(text) == 0 {
				return err
			}
		}
		check, err := netcheck.Parse(string(text))
		if err == nil {
			err = check.Try(ctx, proxy)
		}
		if err != nil && limit == 0 && !errors.Is(err, reported) {
			reported = err
			fmt.Fprintln(os.Stderr, "Waiting, because", err)
		}
		return err
	})
}
