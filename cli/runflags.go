package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	agents "github.com/seedbed-dev/seedbed/apis/agents/v1alpha1"
	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

const runContainer = "main"

// runFlags describe the Sandbox that "seedbed run" makes.
type runFlags struct {
	*terminal
	image, pool, selector string
	ttl                   time.Duration
	remove, freeze        bool
	env                   []string
	requests              map[string]string
}

func addRunFlags(cmd *cobra.Command) *runFlags {
	f, flags := &runFlags{terminal: addTerminalFlags(cmd)}, cmd.Flags()
	flags.StringVar(&f.image, "image", "", "the container's image")
	flags.StringVar(&f.pool, "from-pool", "", "the SandboxSet to claim a ready Sandbox from")
	flags.DurationVar(&f.ttl, "ttl", 0, "delete the Sandbox this long from now, such as 1h")
	flags.BoolVar(&f.remove, "rm", false, "delete the Sandbox when it ends, or this is interrupted")
	flags.BoolVar(&f.freeze, "keep-memory", false, "have a pause freeze the Pod, and not delete it")
	flags.StringArrayVar(&f.env, "env", nil, "an environment variable, as NAME=VALUE")
	flags.StringToStringVar(&f.requests, "requests", nil, "resources to request, such as cpu=500m,memory=1Gi")
	flags.StringVar(&f.selector, "seed-selector", "", "a label selector for the Seeds that it may run on")
	cmd.MarkFlagsOneRequired("image", "from-pool")
	return f
}

func (f *runFlags) sandbox(name string, command []string, now time.Time) (*agents.Sandbox, error) {
	idles := len(command) == 0 && !f.remove
	container := corev1.Container{Name: runContainer, Image: f.image, Stdin: f.stdin || idles, StdinOnce: f.stdin, TTY: f.tty}
	literal := strings.NewReplacer("$", "$$").Replace // or the kubelet would expand $(NAME), and halve $$
	for _, word := range command {
		container.Command = append(container.Command, literal(word))
	}
	for _, pair := range f.env {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--env takes NAME=VALUE, not %q", pair)
		}
		container.Env = append(container.Env, corev1.EnvVar{Name: key, Value: literal(value)})
	}
	var err error
	if container.Resources.Requests, err = parseResources("--requests", f.requests); err != nil {
		return nil, err
	}
	pod := corev1.PodSpec{Containers: []corev1.Container{container}, RestartPolicy: corev1.RestartPolicyNever}
	if len(command) == 0 {
		pod.TerminationGracePeriodSeconds = new(int64(2)) // a shell that is process 1 ignores SIGTERM
	}

	sandbox := &agents.Sandbox{ObjectMeta: metav1.ObjectMeta{Name: name, Annotations: f.wishes()}}
	if sandbox.Spec.ShutdownTime, err = f.deadline(now); err != nil {
		return nil, err
	}
	if f.freeze {
		sandbox.Spec.PersistentContents = append(sandbox.Spec.PersistentContents, "memory")
	}
	sandbox.Spec.Template = &runtime.RawExtension{}
	sandbox.Spec.Template.Raw, err = json.Marshal(corev1.PodTemplateSpec{Spec: pod})
	return sandbox, err
}

func (f *runFlags) deadline(now time.Time) (*metav1.Time, error) {
	switch {
	case f.ttl < 0:
		return nil, errors.New("--ttl must be positive")
	case f.ttl == 0:
		return nil, nil
	}
	return new(metav1.NewTime(now.Add(f.ttl))), nil
}

// wishes keeps to Seeds whose workloads can be entered.
func (f *runFlags) wishes() map[string]string {
	return map[string]string{seedbed.SeedSelectorAnnotation: strings.TrimPrefix(f.selector+","+seedbed.TransportLabel+"!=ocm", ",")}
}
