// Package userfile reads the files that people write: manifests, pod specs and chart values.
// It refuses what it would otherwise drop or garble, and names the line.
package userfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxBytes is the limit for one file of manifests or values.
const MaxBytes = 64 << 20

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Read returns the text of a file, as Text does.
func Read(path string, stdin io.Reader, limit int) ([]byte, error) {
	if path == Stdin {
		return Text(stdin, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // the caller names the file
	}
	defer func() { _ = file.Close() }()
	return Text(file, limit)
}

// Text returns UTF-8 with no byte-order mark. It takes UTF-8, and UTF-16 that starts with such a mark,
// and guesses at no other encoding. The limit is in bytes, and a multiple of 1 MiB.
func Text(in io.Reader, limit int) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(transform.Nop)), int64(limit)+1))
	if err != nil {
		return nil, err
	}
	if len(text) > limit {
		return nil, fmt.Errorf("the file is larger than the limit of %d MiB", limit>>20)
	}
	for offset := 0; offset < len(text); {
		character, size := utf8.DecodeRune(text[offset:])
		if character == 0 || (character == utf8.RuneError && size == 1) {
			return nil, fmt.Errorf("line %d: the file is not UTF-8: save it in that encoding", 1+lineEnds(text[:offset]))
		}
		offset += size
	}
	return text, nil
}

// lineEnds counts LF, CRLF and a bare CR once each.
func lineEnds(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
