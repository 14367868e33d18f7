package backup

import (
	"bytes"
	"cmp"
	"compress/flate"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"
)

// These are the size limits of a backup. A hub's etcd holds at most 8 GiB, and a backup contains only a part of that.
const (
	maxFileBytes    = 8 << 30
	maxContentBytes = 16 << 30
	maxObjects      = 2_000_000
	// maxObjectBytes is enough for the largest object that etcd accepts, even if every character of it is escaped in JSON.
	maxObjectBytes = 16 << 20
)

var (
	errFileTooLarge    = errors.New("the file is larger than the limit of 8 GiB")
	errContentTooLarge = errors.New("the decompressed file is larger than the limit of 16 GiB")
	errTooManyObjects  = errors.New("the file contains more than the limit of 2,000,000 objects")
	errObjectTooLarge  = errors.New("an object in the file is larger than the limit of 16 MiB")
	errNotABackup      = errors.New("the file is not a backup from Seedbed")
)

// Archive is a backup file that has been validated completely. It keeps only the compressed bytes, and decompresses one object at
// a time, so its memory use does not depend on the decompressed size.
type Archive struct {
	Header
	compressed []byte
}

// Read reads and validates a whole backup file, including its checksum. A damaged file is therefore rejected before any object is
// restored.
func Read(in io.Reader) (*Archive, error) {
	var compressed bytes.Buffer
	header, err := scan(io.TeeReader(&limitedReader{in, maxFileBytes, errFileTooLarge}, &compressed), func(*unstructured.Unstructured) error { return nil })
	if err != nil {
		return nil, err
	}
	return &Archive{Header: header, compressed: compressed.Bytes()}, nil
}

// Each calls visit for every object, in the order in which the objects must be restored. It stops at the first error.
func (a *Archive) Each(visit func(*unstructured.Unstructured) error) error {
	_, err := scan(bytes.NewReader(a.compressed), visit)
	return err
}

// scanner reads the JSON of a backup as a stream.
type scanner struct {
	decoder *json.Decoder
	// nextValue limits how much the decoder can read. The limit is reset before each object, so the decoder never buffers more
	// than one object's worth.
	nextValue *limitedReader
	header    Header
	objects   int
}

func scan(in io.Reader, visit func(*unstructured.Unstructured) error) (Header, error) {
	content, err := gzip.NewReader(in)
	switch {
	case errors.Is(err, gzip.ErrHeader):
		return Header{}, errors.New(`the file is not gzipped, so "seedbed backup" did not write it`)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Header{}, errors.New("the file is empty or cut short")
	case err != nil:
		return Header{}, err
	}
	s := &scanner{nextValue: &limitedReader{&limitedReader{content, maxContentBytes, errContentTooLarge}, maxObjectBytes, errObjectTooLarge}}
	s.decoder = json.NewDecoder(s.nextValue)
	err = s.readDocument(visit)
	return s.header, s.explainError(err)
}

// explainError turns the result of reading the document into an error that tells the user what is wrong with the file.
func (s *scanner) explainError(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	_, badSyntax := errors.AsType[*json.SyntaxError](err)
	_, badType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case s.header.Format > Format:
		return fmt.Errorf("the file has format %d, but this version of seedbed reads only formats up to %d: use a later version", s.header.Format, Format)
	case corrupt, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("the file is cut short or damaged: %w", err)
	case badSyntax, badType:
		return fmt.Errorf("%w: %w", errNotABackup, err)
	case err == nil && (s.header.Format < 1 || s.header.FleetID == ""):
		return fmt.Errorf("%w: its format version or fleet id is missing", errNotABackup)
	}
	return err
}

func (s *scanner) readDocument(visit func(*unstructured.Unstructured) error) error {
	if err := s.expect('{'); err != nil {
		return err
	}
	fields := map[json.Token]any{"seedbedBackup": &s.header.Format, "fleetID": &s.header.FleetID, "taken": &s.header.Taken, "namespace": &s.header.Namespace}
	for s.decoder.More() {
		key, err := s.decoder.Token()
		switch field, known := fields[key]; {
		case err != nil:
		case known:
			err = s.decoder.Decode(field)
		case key == "objects" && s.header.Format <= Format:
			err = s.readObjects(visit)
		default:
			err = fmt.Errorf("%w: it has the unknown key %.40q", errNotABackup, key)
		}
		if err != nil {
			return err
		}
	}
	if err := s.expect('}'); err != nil {
		return err
	}
	// gzip verifies its checksum only when the stream is read to its end.
	if _, err := s.decoder.Token(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, fmt.Errorf("%w: more data follows the end of the JSON document", errNotABackup))
	}
	return nil
}

func (s *scanner) readObjects(visit func(*unstructured.Unstructured) error) error {
	start, err := s.decoder.Token()
	switch {
	case err != nil, start == nil: // The backup of an empty hub has null instead of a list.
		return err
	case start != json.Delim('['):
		return fmt.Errorf("%w: its objects are not a list", errNotABackup)
	}
	for s.decoder.More() {
		if s.objects++; s.objects > maxObjects {
			return errTooManyObjects
		}
		s.nextValue.remaining = maxObjectBytes
		var raw json.RawMessage
		if err := s.decoder.Decode(&raw); err != nil {
			return err
		}
		obj := &unstructured.Unstructured{}
		if err := kjson.UnmarshalCaseSensitivePreserveInts(raw, &obj.Object); err != nil || obj.GetKind() == "" || obj.GetName() == "" {
			return fmt.Errorf("%w: entry %d is not an object with a kind and a name", errNotABackup, s.objects)
		}
		if err := visit(obj); err != nil {
			return err
		}
	}
	return s.expect(']')
}

func (s *scanner) expect(delimiter json.Delim) error {
	token, err := s.decoder.Token()
	if err == nil && token != delimiter {
		return fmt.Errorf("%w: its JSON lacks an expected %q", errNotABackup, delimiter.String())
	}
	return err
}

// limitedReader is like io.LimitedReader, but fails with the error in exceeded when the limit is reached.
type limitedReader struct {
	in        io.Reader
	remaining int64
	exceeded  error
}

// Read fills the whole buffer if it can. A json.Decoder scans pending white space again after every read, so short reads would
// take quadratic time.
func (r *limitedReader) Read(buffer []byte) (filled int, err error) {
	if r.remaining <= 0 {
		return 0, r.exceeded
	}
	buffer = buffer[:min(int64(len(buffer)), r.remaining)]
	for filled < len(buffer) && err == nil {
		var n int
		n, err = r.in.Read(buffer[filled:])
		filled += n
	}
	r.remaining -= int64(filled)
	return filled, err
}
