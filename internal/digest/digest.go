// Package digest hashes values, and shortens long names with a hash.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// Of returns a short hash of a value's JSON encoding. The value must be one that can be encoded, such as an API object.
func Of[T any](value T) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value)
	return hex.EncodeToString(hash.Sum(nil)[:10])
}

// Shorten truncates a name that exceeds the limit, and ends it with a hash of the full name, so that it stays unique.
func Shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:8])
	return strings.TrimRight(name[:limit-len(suffix)], ".-") + suffix
}
