//go:build linux

package agent

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sys/unix"
)

// A file's metadata arrives in headers, and is stored in extended attributes.
const (
	metadataHeaderPrefix    = "X-Metadata-"
	metadataAttributePrefix = "user.e2b."
	// maxMetadataKey is what the kernel's limit for an attribute's name leaves.
	maxMetadataKey   = 255 - len(metadataAttributePrefix)
	maxMetadataBytes = 4096
)

func metadataOf(header http.Header) (map[string]string, error) {
	metadata, size := map[string]string{}, 0
	for name, values := range header {
		key, isMetadata := strings.CutPrefix(name, metadataHeaderPrefix)
		switch {
		case !isMetadata:
			continue
		case key == "" || len(key) > maxMetadataKey:
			return nil, fmt.Errorf("a metadata key must have 1 to %d characters", maxMetadataKey)
		case strings.ContainsFunc(values[0], func(r rune) bool { return r < ' ' || r > '~' }):
			return nil, fmt.Errorf("the metadata value of %q must be printable ASCII", key)
		}
		metadata[strings.ToLower(key)] = values[0]
		size += len(metadataAttributePrefix) + len(key) + len(values[0])
	}
	if size > maxMetadataBytes {
		return nil, fmt.Errorf("a file's metadata may have at most %d bytes", maxMetadataBytes)
	}
	return metadata, nil
}

// readMetadata returns nil if the file has no metadata, or if its file system has no extended attributes.
func readMetadata(path string) (metadata map[string]string) {
	size, err := unix.Listxattr(path, nil)
	if err != nil || size == 0 {
		return nil
	}
	names, value := make([]byte, size), make([]byte, maxMetadataBytes)
	if size, err = unix.Listxattr(path, names); err != nil {
		return nil
	}
	for name := range strings.SplitSeq(string(names[:size]), "\x00") {
		key, isMetadata := strings.CutPrefix(name, metadataAttributePrefix)
		if !isMetadata {
			continue
		}
		if n, err := unix.Getxattr(path, name, value); err == nil {
			if metadata == nil {
				metadata = map[string]string{}
			}
			metadata[validText(key)] = validText(string(value[:n]))
		}
	}
	return metadata
}

// writeMetadata replaces a file's metadata.
func writeMetadata(path string, metadata map[string]string) (err error) {
	for key := range readMetadata(path) {
		err = cmp.Or(err, unix.Removexattr(path, metadataAttributePrefix+key))
	}
	for key, value := range metadata {
		err = cmp.Or(err, unix.Setxattr(path, metadataAttributePrefix+key, []byte(value), 0))
	}
	if err != nil {
		return fmt.Errorf("cannot store the metadata of %s: %w", path, err)
	}
	return nil
}
