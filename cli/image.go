//go:build image

package cli

import (
	"github.com/spf13/cobra"
	_ "golang.org/x/crypto/x509roots/fallback" // the image has no files, and a spoke may have a public certificate
)

// addDemo adds nothing: the image is smaller without the demo's etcd.
func addDemo(*cobra.Command) {}
