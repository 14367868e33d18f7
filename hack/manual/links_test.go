package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

var (
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w\- ]`)
)

// anchor returns the anchor that GitHub gives a heading.
func anchor(title string) string {
	return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
}

func TestRelativeLinksLeadToAFileAndAHeading(t *testing.T) {
	var pages []string
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "kind/*.md"} {
		paths, err := filepath.Glob(filepath.Join(repository, pattern))
		NewWithT(t).Expect(paths, err).NotTo(BeEmpty())
		pages = append(pages, paths...)
	}
	for _, path := range pages {
		for _, match := range matchesIn(t, path, link) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", path, match[1])
			} else if match[2] != "" && !hasAnchor(t, target, match[2]) {
				t.Errorf("%s links to %s#%s, and no heading has that anchor", path, match[1], match[2])
			}
		}
	}
}

func hasAnchor(t *testing.T, path, wanted string) bool {
	for _, match := range matchesIn(t, path, heading) {
		if anchor(match[1]) == wanted {
			return true
		}
	}
	return false
}

func matchesIn(t *testing.T, path string, pattern *regexp.Regexp) [][]string {
	text, err := os.ReadFile(path)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	return pattern.FindAllStringSubmatch(string(text), -1)
}
