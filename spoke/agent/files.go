//go:build linux

package agent

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// transferBuffer is the size of the reads and writes of an upload. The multipart reader would otherwise make them 4 KiB each.
const transferBuffer = 256 << 10

// fileHandler returns the handler for a route that transfers files as the user in the query.
func (a *agent) fileHandler(transfer func(http.ResponseWriter, *http.Request, *account) error) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		as, err := a.accounts.find(req.URL.Query().Get("username"))
		if err != nil {
			agentapi.Refuse(w, req, http.StatusUnauthorized, err.Error())
		} else if err := transfer(w, req, as); err != nil {
			status, _ := classify(err)
			// A client that is still sending would see a broken connection, and not the error.
			_, _ = io.Copy(io.Discard, req.Body)
			agentapi.Refuse(w, req, status, err.Error())
		}
	}
}

func download(w http.ResponseWriter, req *http.Request, as *account) error {
	path := as.resolve(req.URL.Query().Get("path"))
	file, info, err := openRegular(path, os.O_RDONLY)
	if errors.Is(err, syscall.ENOTDIR) {
		err = fmt.Errorf("%s: %w", path, fs.ErrNotExist)
	}
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var content io.ReadSeeker = file
	if info.Size() == int64(os.Getpagesize()) { // The files in /sys report this size, whatever their content.
		page, err := io.ReadAll(io.LimitReader(file, info.Size()))
		if err != nil {
			return err
		}
		content = bytes.NewReader(page)
	}
	w.Header().Set("Content-Type", cmp.Or(mime.TypeByExtension(filepath.Ext(path)), "application/octet-stream"))
	w.Header().Set("Content-Disposition", mime.FormatMediaType("inline", map[string]string{"filename": filepath.Base(path)}))
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("Vary", "Accept-Encoding")
	switch {
	// Every client accepts gzip among other codings, and compressing would slow them all down. One that wants it names nothing else.
	case req.Header.Get("Accept-Encoding") == "gzip" && req.Header.Get("Range") == "":
		w.Header().Set("Content-Encoding", "gzip")
		compressed, _ := gzip.NewWriterLevel(w, gzip.BestSpeed) // The level is valid.
		if _, err := io.Copy(compressed, content); errors.Join(err, compressed.Close()) != nil {
			panic(http.ErrAbortHandler)
		}
	case info.Size() == 0: // The files in /proc report no size, whatever their content.
		written, err := io.Copy(w, content)
		if err != nil && written > 0 {
			panic(http.ErrAbortHandler)
		}
		return err
	default:
		// With no time, a file that changes twice within a second is never taken for unchanged.
		http.ServeContent(w, req, "", time.Time{}, content)
	}
	return nil
}

// openRegular refuses all but a regular file, because a pipe or a device could keep a transfer waiting for ever.
func openRegular(path string, flags int) (*os.File, fs.FileInfo, error) {
	file, err := os.OpenFile(path, flags|syscall.O_NONBLOCK, 0o666)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err == nil && info.Mode().IsRegular():
		return file, info, nil
	case err == nil && info.IsDir():
		err = fmt.Errorf("%s %w", path, syscall.EISDIR)
	case err == nil:
		err = badRequest("%s is not a regular file", path)
	}
	return nil, nil, errors.Join(err, file.Close())
}

// uploadedFile is one item of the answer to an upload.
type uploadedFile struct {
	Name     string            `json:"name"`
	Path     string            `json:"path"`
	Type     string            `json:"type"`
	Metadata map[string]string `json:"metadata,omitempty"`
}

// uploader writes the files of one upload.
type uploader struct {
	as       *account
	metadata map[string]string
	written  []uploadedFile
}

func upload(w http.ResponseWriter, req *http.Request, as *account) error {
	metadata, err := metadataOf(req.Header)
	if err != nil {
		return badRequest("%v", err)
	}
	var body io.Reader = bufio.NewReaderSize(req.Body, bufferSize(req.ContentLength))
	switch coding := req.Header.Get("Content-Encoding"); coding {
	case "", "identity":
	case "gzip":
		if body, err = gzip.NewReader(body); err != nil {
			return badRequest("the body is not gzip: %v", err)
		}
	default:
		return badRequest("the Content-Encoding must be gzip, not %q", coding)
	}
	u, path := &uploader{as: as, metadata: metadata}, req.URL.Query().Get("path")
	out := bufio.NewWriterSize(nil, bufferSize(req.ContentLength))
	switch mediaType, parameters, _ := mime.ParseMediaType(req.Header.Get("Content-Type")); mediaType {
	case "multipart/form-data":
		err = u.writeParts(path, multipart.NewReader(body, parameters["boundary"]), out)
	case "application/octet-stream":
		err = u.write(path, body, out)
	default:
		err = badRequest("the Content-Type must be multipart/form-data or application/octet-stream")
	}
	if err == nil {
		agentapi.WriteJSON(w, http.StatusOK, u.written)
	}
	return err
}

// bufferSize spares a small upload the cost of a large buffer. length is negative if it is unknown.
func bufferSize(length int64) int {
	if length < 0 {
		return transferBuffer
	}
	return int(min(length, transferBuffer))
}

// formEscapes undoes what browsers and Node.js do to the name of a file in a form.
var formEscapes = strings.NewReplacer("%22", `"`, "%0D", "\r", "%0A", "\n")

// writeParts writes each part to the path in its file name. If onlyPath is set, it writes the one part there.
func (u *uploader) writeParts(onlyPath string, parts *multipart.Reader, out *bufio.Writer) error {
	for {
		part, err := parts.NextRawPart()
		switch {
		// The reader returns a wrapped EOF for a body that is cut off.
		case err == io.EOF && len(u.written) > 0: //nolint:errorlint
			return nil
		case err != nil:
			return badRequest(`the body is not a complete form with a part named "file"`)
		case part.FormName() != "file":
			continue
		case onlyPath != "" && len(u.written) > 0:
			return badRequest("an upload with a path in its query may have only one file")
		}
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // Part.FileName would drop the directories.
		if err := u.write(cmp.Or(onlyPath, formEscapes.Replace(disposition["filename"])), part, out); err != nil {
			return err
		}
	}
}

// write writes into the existing file, as an editor would. So the file keeps its mode and its links, and a watch sees only its own name.
func (u *uploader) write(path string, content io.Reader, out *bufio.Writer) error {
	if path == "" {
		return badRequest("the upload names no path")
	}
	path = u.as.resolve(path)
	if err := u.as.makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	file, _, err := openRegular(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if err = errors.Join(u.as.giveFile(path), writeMetadata(path, u.metadata)); err == nil {
		out.Reset(struct{ io.Writer }{file}) // This hides the file's ReadFrom, which would bypass the buffer.
		_, err = out.ReadFrom(content)
		err = cmp.Or(err, out.Flush())
	}
	u.written = append(u.written, uploadedFile{Name: filepath.Base(path), Path: path, Type: "file", Metadata: u.metadata})
	return cmp.Or(err, file.Close())
}
