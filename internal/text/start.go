package text

import (
	"cmp"
	"strings"
)

var startFailures = []string{"executable file not found", "no such file or directory", "permission denied", "exec format error", "is a directory", "not a directory", "read-only file system"}

// StartFailure extracts the cause from a container runtime's error. The rest of the error may quote a command in which a
// Secret's value was expanded.
func StartFailure(message string) string {
	return cmp.Or(knownCause(message, startFailures), "the container runtime's message is in the Pod's status on the spoke")
}

var connectionFailures = []string{"is forbidden", "container not found", "connection refused", "i/o timeout", "nodes are simulated"}

// ExecFailure extracts the cause from the error of an exec that did not start. The rest of the error may quote the command.
func ExecFailure(message string) string {
	return cmp.Or(knownCause(message, startFailures), knownCause(message, connectionFailures), "the connection to the Pod's node failed")
}

func knownCause(message string, causes []string) string {
	for _, cause := range causes {
		if strings.Contains(message, cause) {
			return cause
		}
	}
	return ""
}
