package userfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// isJSON reports whether text is a series of JSON objects. Such a text needs its own reader, because it is not always valid
// YAML.
func isJSON(text []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	for {
		var value json.RawMessage
		if err := decoder.Decode(&value); err != nil || value[0] != '{' {
			return errors.Is(err, io.EOF)
		}
	}
}

// jsonReader reads valid JSON token by token, and keeps track of the current line.
type jsonReader struct {
	text         []byte
	decoder      *json.Decoder
	offset, line int
}

func jsonDocuments(text []byte) (documents []Document, err error) {
	r := &jsonReader{text: text, decoder: json.NewDecoder(bytes.NewReader(text)), line: 1}
	r.decoder.UseNumber()
	for r.decoder.More() {
		opening := r.next()
		start, line := r.offset-1, r.line
		if err := r.checkValue(opening, 1); err != nil {
			return nil, err
		}
		documents = append(documents, Document{Line: line, JSON: text[start:r.offset]})
	}
	return documents, nil
}

func (r *jsonReader) next() json.Token {
	token, _ := r.decoder.Token() // isJSON has already checked the syntax.
	end := int(r.decoder.InputOffset())
	r.line, r.offset = r.line+countLineEnds(r.text[r.offset:end]), end
	return token
}

// checkValue reads the rest of the value that starts with the token first, and checks its depth and its keys.
func (r *jsonReader) checkValue(first json.Token, depth int) error {
	opening, nests := first.(json.Delim)
	if !nests {
		return nil
	}
	if depth > MaxDepth {
		return fmt.Errorf("line %d: %w", r.line, errTooDeep)
	}
	keys := keyLines{}
	for r.decoder.More() {
		if opening == '{' {
			key := r.next().(string)
			if err := keys.add(key, r.line); err != nil {
				return err
			}
		}
		if err := r.checkValue(r.next(), depth+1); err != nil {
			return err
		}
	}
	r.next() // Skip the closing bracket.
	return nil
}
