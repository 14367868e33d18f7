// Package text makes strings from users and spokes fit to store and to print.
package text

import (
	"io"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

// MaxMessage is the most bytes in a message of ours. It is also an Event's limit.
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

// Printable replaces what a terminal would act on, rather than show, with spaces.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}, s)
}

// Join strings a message and its causes together, leaving out those that are empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": ")
}

// List splits a list that someone has written with commas, white space or both.
func List(s string) []string { return strings.Fields(strings.ReplaceAll(s, ",", " ")) }

// Inert returns a writer that shows the control characters that would steer a terminal, and passes the rest on.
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
