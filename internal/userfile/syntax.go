package userfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

var (
	// quotation matches from where a YAML error starts to quote the file, which may be a password.
	quotation = regexp.MustCompile("(?s)(unknown anchor|cannot decode|map key|anchor).*")
	errorLine = regexp.MustCompile(`^yaml: line (\d+):`)
	lineEnd   = regexp.MustCompile("\r\n?|\n")
)

// slips are mistakes that come with pasted text, are hard to see, and get an error from the decoder that does not name them.
var slips = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("^ *```"), "is a Markdown code fence: remove it"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "is a comment, which JSON cannot have: remove it"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`(^ *-?|:)\x{a0}`), "has a no-break space: use an ordinary one"},
}

// ExplainYAML returns a YAML decoder's error for that text. It leaves out any part of the
// file that the error quotes, and adds the likely cause if a line nearby shows one.
func ExplainYAML(text []byte, err error) error {
	if err == nil {
		return nil
	}
	message, reported := err.Error(), 1 // the decoder gives no number for the first line
	if quotation.MatchString(message) {
		return errors.New(quotation.ReplaceAllString(message, "$1 (does a value that starts with *, !, & or { lack its quotes?)"))
	}
	if match := errorLine.FindStringSubmatch(message); match != nil {
		reported, _ = strconv.Atoi(match[1]) // it is digits
	}
	// The decoder may notice a slip only a line or two later, or name the line before it.
	lines := lineEnd.Split(string(text), reported+2)
	for number := max(1, reported-2); number <= min(len(lines), reported+1); number++ {
		for _, slip := range slips {
			if slip.pattern.MatchString(lines[number-1]) {
				return fmt.Errorf("%s (line %d %s)", message, number, slip.advice)
			}
		}
	}
	return err
}
