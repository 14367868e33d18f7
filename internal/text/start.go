package text

import "strings"

var startFailures = []string{"executable file not found", "no such file or directory", "permission denied", "exec format error", "is a directory", "not a directory", "read-only file system"}

// StartFailure extracts the cause from a container runtime's error. The rest of the error may quote a command in which a
// Secret's value was expanded.
func StartFailure(message string) string {
	for _, cause := range startFailures {
		if strings.Contains(message, cause) {
			return cause
		}
	}
	return "the container runtime's message is in the Pod's status on the spoke"
}
