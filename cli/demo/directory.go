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

// directory is a demo's directory.
type directory string

// contact is how to reach a demo's supervisor. The supervisor keeps the file that
// holds it locked while it lives, so a stale one is never mistaken for a running demo.
type contact struct {
	PID int `json:"pid"`
	// Address is empty until the fleet is up.
	Address string `json:"address,omitempty"`
	Token   string `json:"token,omitempty"`
}

func (d directory) path(elements ...string) string {
	return filepath.Join(append([]string{string(d)}, elements...)...)
}

func (d directory) contactPath() string { return d.path(".seedbed-demo.json") }

// claim takes the directory for this process, until it exits or closes the file.
func (d directory) claim() (*os.File, error) {
	file, err := os.OpenFile(d.contactPath(), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("another demo is using %s", d), file.Close())
	}
	return file, nil
}

func publish(file *os.File, c contact) error {
	data, err := json.Marshal(c)
	if err != nil {
		return err
	}
	_, err = file.WriteAt(data, 0)
	return errors.Join(err, file.Truncate(int64(len(data))))
}

// supervisor returns the contact of the running supervisor, or nil.
func (d directory) supervisor() (*contact, error) {
	file, err := os.Open(d.contactPath())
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
	c := &contact{}
	if err := json.NewDecoder(file).Decode(c); err != nil {
		return nil, fmt.Errorf("read %s: %w", file.Name(), err)
	}
	return c, nil
}

// call asks the supervisor to act, and returns its answer.
func (d directory) call(ctx context.Context, action string, arguments url.Values) (string, error) {
	c, err := d.supervisor()
	switch {
	case err != nil:
		return "", err
	case c == nil:
		return "", fmt.Errorf(`no demo is running in %s: start one with "seedbed demo up", or name its --dir`, d)
	case c.Address == "":
		return "", fmt.Errorf("the demo in %s is still starting", d)
	}

	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	target := url.URL{Scheme: "http", Host: c.Address, Path: "/" + action, RawQuery: arguments.Encode()}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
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
