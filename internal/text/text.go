// Package text makes strings from users and spokes safe to store and to print.
package text

import (
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// MaxMessage is the maximum length of a status message in bytes. It is also the limit for an Event's message.
const MaxMessage = 1024

const ellipsis = "..."

// Clip shortens s to at most limit bytes, without splitting a character.
func Clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	return strings.ToValidUTF8(s[:limit-len(ellipsis)], "") + ellipsis
}

// Message clips s to MaxMessage.
func Message(s string) string {
	return Clip(s, MaxMessage)
}

// Printable replaces control characters and other unprintable characters with spaces.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s)
}

// Join joins a message and its causes with colons, and omits the empty ones.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// List splits a list whose items are separated by commas, white space or both.
func List(s string) []string { return strings.Fields(strings.ReplaceAll(s, ",", " ")) }

// Inert returns a writer that replaces control characters with visible symbols, so that the text cannot control a terminal.
func Inert(out io.Writer) io.Writer {
	return transform.NewWriter(out, runes.Map(func(r rune) rune {
		switch {
		case !unicode.IsControl(r), r == '\n', r == '\r', r == '\t':
			return r
		case r < ' ':
			return '␀' + r
		}
		return unicode.ReplacementChar
	}))
}
