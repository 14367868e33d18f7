package manual

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strconv"
	"strings"

	. "github.com/onsi/gomega"
)

// parse returns the Go files that match a pattern, without the tests.
func parse(g Gomega, pattern string) (files []*ast.File) {
	paths, err := filepath.Glob(filepath.Join(repository, pattern))
	g.Expect(paths, err).NotTo(BeEmpty())
	for _, path := range paths {
		if !strings.HasSuffix(path, "_test.go") {
			file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments)
			g.Expect(err).NotTo(HaveOccurred())
			files = append(files, file)
		}
	}
	return files
}

// stringLiterals returns the values of those expressions that are string literals.
func stringLiterals(expressions []ast.Expr) (values []string) {
	for _, expression := range expressions {
		if literal, ok := expression.(*ast.BasicLit); ok && literal.Kind == token.STRING {
			value, _ := strconv.Unquote(literal.Value) // The parser has checked the literal.
			values = append(values, value)
		}
	}
	return values
}
