// Package userfile reads the files that users write: manifests, pod specs and chart values. It refuses content that a decoder
// would silently drop or corrupt, and its errors name the line.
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

// MaxBytes is the maximum size of one file of manifests or chart values.
const MaxBytes = 64 << 20

// Stdin is the path that stands for standard input.
const Stdin = "-"

// Read reads the file at path, or stdin if path is Stdin, and decodes it with Text.
func Read(path string, stdin io.Reader, limit int) ([]byte, error) {
	if path == Stdin {
		return Text(stdin, limit)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err) // The caller adds the file's name.
	}
	defer func() { _ = file.Close() }()
	return Text(file, limit)
}

// Text reads in, and returns its content as UTF-8 without a byte-order mark. It accepts UTF-8, and UTF-16 with a byte-order
// mark. It does not try to guess any other encoding. The limit is in bytes, and must be a multiple of 1 MiB.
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
			return nil, fmt.Errorf("line %d: the file is not UTF-8: save it in that encoding", 1+countLineEnds(text[:offset]))
		}
		offset += size
	}
	return text, nil
}

// countLineEnds counts the line ends in text. LF, CRLF and a bare CR each count as one.
func countLineEnds(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}
