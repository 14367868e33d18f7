package warden

import "syscall"

func (proc) stopThread(pid, thread int) error { return syscall.Tgkill(pid, thread, syscall.SIGSTOP) }
