package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

const callTimeout = 5 * time.Minute

// directory is the path of the directory that holds a demo's kubeconfigs, logs and state.
type directory string

// supervisorInfo says how to reach a demo's supervisor. It is stored in a file that the supervisor keeps locked while it runs, so
// a stale file is never mistaken for a running demo.
type supervisorInfo struct {
	PID int `json:"pid"`
	// Address is empty until the fleet is up.
	Address string `json:"address,omitempty"`
	Token   string `json:"token,omitempty"`
}

func (d directory) path(elements ...string) string {
	return filepath.Join(append([]string{string(d)}, elements...)...)
}

func (d directory) supervisorInfoPath() string { return d.path(".seedbed-demo.json") }

// lock opens and locks the supervisor's file, which reserves the directory for this process until it exits or closes the file.
func (d directory) lock() (*os.File, error) {
	file, err := os.OpenFile(d.supervisorInfoPath(), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another demo is using %s", d), file.Close())
	}
	return file, nil
}

func writeSupervisorInfo(file *os.File, info supervisorInfo) error {
	data, err := json.Marshal(info)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return errors.Join(err, file.Truncate(int64(len(data))))
}

// runningSupervisor returns how to reach the demo's supervisor, or nil if none is running.
func (d directory) runningSupervisor() (*supervisorInfo, error) {
	file, err := os.Open(d.supervisorInfoPath())
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	if syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) == nil {
		return nil, nil
	}
	info := &supervisorInfo{}
	if err := json.NewDecoder(file).Decode(info); err != nil {
		return nil, fmt.Errorf("read %s: %w", file.Name(), err)
	}
	return info, nil
}

// call asks the supervisor to perform an action, and returns its response.
func (d directory) call(ctx context.Context, action string, arguments url.Values) (string, error) {
	info, err := d.runningSupervisor()
	switch {
	case err != nil:
		return "", err
	case info == nil:
		return "", fmt.Errorf(`no demo is running in %s: start one with "seedbed demo up", or give the directory of a running demo with --dir`, d)
	case info.Address == "":
		return "", fmt.Errorf("the demo in %s is still starting", d)
	}

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	target := url.URL{Scheme: "http", Host: info.Address, Path: "/" + action, RawQuery: arguments.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+info.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(strings.TrimSpace(string(body)))
	}
	return string(body), err
}
