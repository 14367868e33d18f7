//go:build linux

package agent

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

// config is what the seedlet tells one Pod's agent. It is stored beside the program, in a volume that the workload can only read.
type config struct {
	LinkPort     string `json:"linkPort"`
	SecretDigest string `json:"secretDigest"`
}

const configFile = "config.json"

// install copies this program and its configuration to the volume. It runs in the init container, which may be restarted.
func install(c config) error {
	program, err := os.Open(agentapi.Program)
	if err != nil {
		return err
	}
	defer func() { _ = program.Close() }()
	installed, err := os.OpenFile(agentapi.Installed, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(installed, program)
	encoded, _ := json.Marshal(c) // Encoding strings cannot fail.
	return errors.Join(err, installed.Close(), os.WriteFile(filepath.Join(agentapi.Dir, configFile), encoded, 0o644), os.WriteFile(restorePathFile, []byte(restorePathScript), 0o644))
}

func readConfig() (c config, err error) {
	data, err := os.ReadFile(filepath.Join(agentapi.Dir, configFile))
	if err == nil {
		err = json.Unmarshal(data, &c)
	}
	return c, err
}
