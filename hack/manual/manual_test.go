// Package manual checks the manual against the code. Each page in docs/reference is compared with the text that the code
// gives today, and "make generate" rewrites those pages with -update.
package manual

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/gomega"
)

const repository = "../.."

var update = flag.Bool("update", false, "rewrite the pages in docs/reference")

// page collects the Markdown of one reference page.
type page struct{ strings.Builder }

func newPage(title, source, introduction string) *page {
	p := &page{}
	_, _ = fmt.Fprintf(p, "<!-- \"make generate\" writes this page from %s. Do not edit it. -->\n\n# %s\n\n%s\n", source, title, introduction)
	return p
}

func (p *page) paragraph(format string, args ...any) {
	_, _ = fmt.Fprintf(p, "\n"+format+"\n", args...)
}

func (p *page) table(columns ...string) {
	p.paragraph("| %s |\n%s|", strings.Join(columns, " | "), strings.Repeat("|---", len(columns)))
}

func (p *page) row(cells ...string) {
	for _, cell := range cells {
		_, _ = fmt.Fprintf(p, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
	}
	p.WriteString("|\n")
}

// tableOf writes a table of rows that are already known. If there are none, it writes nothing.
func (p *page) tableOf(rows [][]string, columns ...string) {
	if len(rows) > 0 {
		p.table(columns...)
	}
	for _, row := range rows {
		p.row(row...)
	}
}

func (p *page) expectInFile(t *testing.T, name string) {
	t.Helper()
	g, path := NewWithT(t), filepath.Join(repository, "docs", "reference", name)
	if *update {
		g.Expect(os.WriteFile(path, []byte(p.String()), 0o600)).To(Succeed())
	}
	stored, err := os.ReadFile(path)
	g.Expect(strings.Split(string(stored), "\n"), err).To(BeComparableTo(strings.Split(p.String(), "\n")), `Run "make generate".`)
}

var markdownEscapes = strings.NewReplacer("<", "&lt;", "*", `\*`)

// prose puts plain text on one line, and keeps Markdown from reading it as markup.
func prose(text string) string {
	return markdownEscapes.Replace(strings.Join(strings.Fields(text), " "))
}

// code formats each text as code, and joins them with commas.
func code(texts ...string) string {
	var spans []string
	for _, text := range texts {
		if text != "" {
			spans = append(spans, "`"+text+"`")
		}
	}
	return strings.Join(spans, ", ")
}
