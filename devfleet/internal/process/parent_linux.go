package process

import "syscall"

// dieWithParent makes the kernel kill a child process when its parent exits.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
}
