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

// The limits of a backup. A hub's etcd holds at most 8 GiB, of which a backup has only a part.
const (
	maxFileBytes    = 8 << 30
	maxContentBytes = 16 << 30
	maxObjects      = 2_000_000
	// maxObjectBytes allows for the largest object that etcd takes, with every character of it escaped.
	maxObjectBytes = 16 << 20
)

var (
	errFileTooLarge    = errors.New("it is larger than the limit of 8 GiB")
	errContentTooLarge = errors.New("unpacked, it is larger than the limit of 16 GiB")
	errTooManyObjects  = errors.New("it holds more than the limit of 2,000,000 objects")
	errObjectTooLarge  = errors.New("one of its objects is larger than the limit of 16 MiB")
	errNotABackup      = errors.New("it is not a backup of Seedbed's")
)

// Archive is a backup that has been checked to its end. It keeps only the compressed bytes, and
// unpacks one object at a time, so the memory that it takes does not depend on what the file unpacks to.
type Archive struct {
	Header
	packed []byte
}

// Read checks all of a file, its checksum included, so that a damaged one changes nothing.
func Read(in io.Reader) (*Archive, error) {
	var packed bytes.Buffer
	header, err := scan(io.TeeReader(&allowance{in, maxFileBytes, errFileTooLarge}, &packed), func(*unstructured.Unstructured) error { return nil })
	if err != nil {
		return nil, err
	}
	return &Archive{Header: header, packed: packed.Bytes()}, nil
}

// Each calls visit for every object, in the order in which they are to be restored, until visit fails.
func (a *Archive) Each(visit func(*unstructured.Unstructured) error) error {
	_, err := scan(bytes.NewReader(a.packed), visit)
	return err
}

// scanner reads the JSON of a backup as a stream.
type scanner struct {
	decoder *json.Decoder
	// nextValue is renewed before each value, so that the decoder never buffers more than one object.
	nextValue *allowance
	header    Header
	objects   int
}

func scan(in io.Reader, visit func(*unstructured.Unstructured) error) (Header, error) {
	content, err := gzip.NewReader(in)
	switch {
	case errors.Is(err, gzip.ErrHeader):
		return Header{}, errors.New(`it is not a gzip file, as "seedbed backup" writes`)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return Header{}, errors.New("it is cut short")
	case err != nil:
		return Header{}, err
	}
	s := &scanner{nextValue: &allowance{&allowance{content, maxContentBytes, errContentTooLarge}, maxObjectBytes, errObjectTooLarge}}
	s.decoder = json.NewDecoder(s.nextValue)
	err = s.readDocument(visit)
	return s.header, s.explain(err)
}

func (s *scanner) explain(err error) error {
	_, corrupt := errors.AsType[flate.CorruptInputError](err)
	_, badSyntax := errors.AsType[*json.SyntaxError](err)
	_, badType := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case s.header.Format > Format:
		return fmt.Errorf("it has format %d, and this seedbed reads up to %d: use a later one", s.header.Format, Format)
	case corrupt, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, gzip.ErrChecksum), errors.Is(err, gzip.ErrHeader):
		return fmt.Errorf("it is cut short or damaged: %w", err)
	case badSyntax, badType:
		return fmt.Errorf("%w: %w", errNotABackup, err)
	case err == nil && (s.header.Format < 1 || s.header.FleetID == ""):
		return fmt.Errorf("%w: it names no format or no fleet", errNotABackup)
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
			err = fmt.Errorf("%w: it has the key %.40q", errNotABackup, key)
		}
		if err != nil {
			return err
		}
	}
	if err := s.expect('}'); err != nil {
		return err
	}
	// Reading on to the end is what makes gzip compare its checksum.
	if _, err := s.decoder.Token(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, fmt.Errorf("%w: more follows its end", errNotABackup))
	}
	return nil
}

func (s *scanner) readObjects(visit func(*unstructured.Unstructured) error) error {
	start, err := s.decoder.Token()
	switch {
	case err != nil, start == nil: // the backup of an empty hub has null here
		return err
	case start != json.Delim('['):
		return fmt.Errorf("%w: its objects are not a list", errNotABackup)
	}
	for s.decoder.More() {
		if s.objects++; s.objects > maxObjects {
			return errTooManyObjects
		}
		s.nextValue.left = maxObjectBytes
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
		return fmt.Errorf("%w: it lacks a %q", errNotABackup, delimiter.String())
	}
	return err
}

// allowance is a reader that fails with the error exceeded once it has given that many bytes.
type allowance struct {
	in       io.Reader
	left     int64
	exceeded error
}

// Read fills the buffer. A json.Decoder scans pending white space again after every read, which takes quadratic time with short reads.
func (a *allowance) Read(buffer []byte) (filled int, err error) {
	if a.left <= 0 {
		return 0, a.exceeded
	}
	buffer = buffer[:min(int64(len(buffer)), a.left)]
	for filled < len(buffer) && err == nil {
		var n int
		n, err = a.in.Read(buffer[filled:])
		filled += n
	}
	a.left -= int64(filled)
	return filled, err
}
