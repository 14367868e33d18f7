//go:build !image

package main

import "github.com/seedbed-dev/seedbed/cli/demo"

// The build for the container image leaves the demo out, because the demo links an etcd server.
func init() { optionalCommands = append(optionalCommands, demo.New()) }
