package userfile

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	yamltree "go.yaml.in/yaml/v3"
)

var (
	// quotation matches the part of a YAML error that quotes the file. The quoted text may be a password.
	quotation = regexp.MustCompile("(?s)(unknown anchor|cannot decode|map key|anchor).*")
	errorLine = regexp.MustCompile(`^yaml: line (\d+):`)
	lineEnd   = regexp.MustCompile("\r\n?|\n")
)

// commonMistakes are mistakes that often come with pasted text and are hard to see. The decoder's errors do not name them.
var commonMistakes = []struct {
	pattern *regexp.Regexp
	advice  string
}{
	{regexp.MustCompile("^ *```"), "is a Markdown code fence: remove it"},
	{regexp.MustCompile(`^\s*(//|/\*)`), "is a comment, which JSON does not allow: remove it"},
	{regexp.MustCompile(`^ *\t`), "is indented with a tab: use spaces"},
	{regexp.MustCompile(`(^ *-?|:)\x{a0}`), "has a no-break space: use an ordinary space"},
}

// ExplainYAML improves the error that a YAML decoder returned for text. It removes any part of the file that the error quotes,
// and adds the likely cause if a nearby line has a common mistake.
func ExplainYAML(text []byte, err error) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	if quotation.MatchString(message) {
		return errors.New(quotation.ReplaceAllString(message, "$1 (does a value that starts with *, !, & or { lack its quotes?)"))
	}
	reported := 1 // The decoder gives no line number for an error in the first line.
	if match := errorLine.FindStringSubmatch(message); match != nil {
		reported, _ = strconv.Atoi(match[1]) // The pattern matches only digits.
	}
	// The decoder may report a line up to two lines after the mistake, or the line before the mistake.
	lines := lineEnd.Split(string(text), reported+2)
	for number := max(1, reported-2); number <= min(len(lines), reported+1); number++ {
		for _, mistake := range commonMistakes {
			if mistake.pattern.MatchString(lines[number-1]) {
				return fmt.Errorf("%s (line %d %s)", message, number, mistake.advice)
			}
		}
	}
	return err
}

// ExpandedSize estimates the size in bytes of a YAML document with its aliases expanded. Once the size exceeds limit, it stops
// counting and returns a larger number than limit. The YAML library's own check counts the nodes that aliases repeat, so it
// misses a long string that is repeated many times.
func ExpandedSize(document *yamltree.Node, limit int) int {
	return nodeSize(document, limit, map[*yamltree.Node]int{})
}

func nodeSize(node *yamltree.Node, limit int, known map[*yamltree.Node]int) int {
	if node.Alias != nil {
		node = node.Alias
	}
	if size, ok := known[node]; ok {
		return size
	}
	size := max(1, len(node.Value))
	if node.Anchor != "" {
		known[node] = limit + 1 // A node that contains an alias of itself is infinitely large.
		defer func() { known[node] = size }()
	}
	for _, child := range node.Content {
		size = min(size+nodeSize(child, limit, known), limit+1)
	}
	return size
}
