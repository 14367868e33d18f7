package text

import "strings"

var startFailures = []string{"executable file not found", "no such file or directory", "permission denied", "exec format error", "is a directory", "not a directory", "read-only file system"}

// StartFailure returns only the cause from a container runtime's error. The rest may quote a command with a Secret's value expanded in it.
func StartFailure(message string) string {
	for _, cause := range startFailures {
		if strings.Contains(message, cause) {
			return cause
		}
	}
	return "the Pod's status on the spoke has the runtime's message"
}
