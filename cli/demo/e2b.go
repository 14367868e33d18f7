package demo

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	"github.com/seedbed-dev/seedbed/devfleet"
	"github.com/seedbed-dev/seedbed/internal/apikey"
)

const (
	// baseTemplate is the template that E2B's SDKs ask for by default.
	baseTemplate     = "base"
	defaultBaseImage = "busybox:1.37"
	// envStart is how the demo recognizes its own file of variables. A comment would break "env $(cat e2b.env)".
	envStart = "E2B_API_URL=http://127.0.0.1:"
)

func (d directory) envPath() string { return d.path("e2b.env") }

// removeEnv removes the file of variables, if a demo has written it.
func (d directory) removeEnv() error {
	if content, _ := os.ReadFile(d.envPath()); !strings.HasPrefix(string(content), envStart) {
		return nil
	}
	return os.Remove(d.envPath())
}

// prepareEnv makes sure that the demo will not overwrite somebody's own file.
func (d directory) prepareEnv() error {
	if err := d.removeEnv(); err != nil {
		return err
	}
	if _, err := os.Lstat(d.envPath()); err == nil {
		return fmt.Errorf("%s already exists: remove it, or use another directory", d.envPath())
	}
	return nil
}

// setUpE2B creates a template and an API key in the namespace default, and writes the variables that point E2B's SDKs at the demo.
func setUpE2B(ctx context.Context, fleet *devfleet.Fleet, dir directory, image string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	key, keyObject := apikey.New(metav1.NamespaceDefault, "demo")
	template, err := newBaseTemplate(image)
	if err != nil {
		return err
	}
	if err := errors.Join(fleet.Hub().Client.Create(ctx, template), fleet.Hub().Client.Create(ctx, keyObject)); err != nil {
		return err
	}
	// With E2B_DOMAIN, not even a call that ignores the two URLs goes to E2B's own servers.
	domain := strings.Replace(fleet.EdgeURL(), "http://127.0.0.1", "localhost", 1)
	return os.WriteFile(dir.envPath(), fmt.Appendf(nil, "E2B_API_URL=%s\nE2B_SANDBOX_URL=%[1]s\nE2B_API_KEY=%s\nE2B_DOMAIN=%s\n", fleet.EdgeURL(), key, domain), 0o600)
}

// newBaseTemplate returns a pool with no members, so that a new demo runs no workload.
func newBaseTemplate(image string) (*agents.SandboxSet, error) {
	blueprint, err := agents.NewBlueprint(corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "main", Image: image, Command: []string{"sleep", "inf"}}},
	}})
	return &agents.SandboxSet{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: baseTemplate},
		Spec: agents.SandboxSetSpec{SandboxTemplateSpec: agents.SandboxTemplateSpec{
			Blueprint: blueprint, PersistentContents: []string{agents.PersistMemory, agents.PersistFilesystem}, Runtimes: []agents.Runtime{{Name: agents.RuntimeAgent}},
		}},
	}, err
}
