// Package digest hashes values, and shortens names by their hash. It is pure.
package digest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"strings"
)

// Of hashes a value that was decoded from JSON, and so encodes again.
func Of[T any](value T) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value)
	return hex.EncodeToString(hash.Sum(nil)[:10])
}

// Shorten cuts a name that is over the limit, and ends it in a hash of the whole.
func Shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	suffix := fmt.Sprintf("-%x", sum[:8])
	return strings.TrimRight(name[:limit-len(suffix)], ".-") + suffix
}
