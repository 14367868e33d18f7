//go:build !linux

package process

import "syscall"

// dieWithParent returns nil, because the parent-death signal is a feature of Linux.
func dieWithParent() *syscall.SysProcAttr { return nil }
