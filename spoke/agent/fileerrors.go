//go:build linux

package agent

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"syscall"

	"connectrpc.com/connect"
)

// errBadRequest marks an error that the caller has caused, and that no system call has reported.
var errBadRequest = errors.New("bad request")

// fileErrors has the HTTP status and the RPC code for the errors of file operations.
var fileErrors = []struct {
	status int
	code   connect.Code
	causes []error
}{
	{http.StatusNotFound, connect.CodeNotFound, []error{fs.ErrNotExist}},
	{http.StatusForbidden, connect.CodePermissionDenied, []error{fs.ErrPermission, syscall.EROFS}},
	{http.StatusInsufficientStorage, connect.CodeResourceExhausted, []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EMFILE}},
	{http.StatusBadRequest, connect.CodeInvalidArgument, []error{
		errBadRequest, syscall.EISDIR, syscall.ENOTDIR, syscall.EINVAL, syscall.ENAMETOOLONG, syscall.ELOOP, syscall.EXDEV, syscall.ENXIO, fs.ErrExist, errors.ErrUnsupported,
		gzip.ErrHeader, gzip.ErrChecksum, io.ErrUnexpectedEOF,
	}},
}

func classify(err error) (status int, code connect.Code) {
	for _, class := range fileErrors {
		if slices.ContainsFunc(class.causes, func(cause error) bool { return errors.Is(err, cause) }) {
			return class.status, class.code
		}
	}
	return http.StatusInternalServerError, connect.CodeInternal
}

// fileRPCError returns the RPC error for a failed file operation, or nil for nil.
func fileRPCError(err error) error {
	if err == nil {
		return nil
	}
	_, code := classify(err)
	return connect.NewError(code, errors.New(validText(err.Error())))
}

func badRequest(format string, args ...any) error {
	return fmt.Errorf("%w: %s", errBadRequest, fmt.Sprintf(format, args...))
}
