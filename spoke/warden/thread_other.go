//go:build !linux

package warden

import "errors"

func (proc) stopThread(int, int) error { return errors.ErrUnsupported }
