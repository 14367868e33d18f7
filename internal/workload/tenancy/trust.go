package tenancy

import (
	"fmt"
	"strings"
)

// UntrustedMessage says what a spoke's admin can do about a namespace that is not trusted.
func UntrustedMessage(namespace string, kinds []string) string {
	return fmt.Sprintf("the spoke does not trust namespace %s with a %s: its admin can add that to applications.trustedNamespaces in the seedlet's chart",
		namespace, strings.Join(kinds, " or "))
}
