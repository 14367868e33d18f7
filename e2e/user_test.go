package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
	gomegatypes "github.com/onsi/gomega/types"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
)

// user is the path of a kubeconfig.
type user string

func admin() user { return user(hub.Kubeconfig) }

// newUser returns a user with its own token, and one role in the spec's namespace only.
func newUser(role string) user {
	GinkgoHelper()
	account, token := create(hub, &corev1.ServiceAccount{ObjectMeta: named(role)}), &authenticationv1.TokenRequest{}
	create(hub, &rbacv1.RoleBinding{
		ObjectMeta: named(role), RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: role},
		Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: namespace, Name: role}},
	})
	Expect(hub.Client.SubResource("token").Create(ctx, account, token)).To(Succeed())
	Eventually(may).WithArguments(hub, "system:serviceaccount:"+namespace+":"+role, "get sandboxes.agents.kruise.io").Should(BeTrue())

	file, err := clientcmd.LoadFromFile(hub.Kubeconfig)
	Expect(err).NotTo(HaveOccurred())
	current := file.Contexts[file.CurrentContext]
	current.Namespace, file.AuthInfos[current.AuthInfo] = namespace, &clientcmdapi.AuthInfo{Token: token.Status.Token}
	path := filepath.Join(GinkgoT().TempDir(), "kubeconfig")
	Expect(clientcmd.WriteToFile(*file, path)).To(Succeed())
	return user(path)
}

func (u user) command(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+string(u))
	return cmd
}

// run runs seedbed as that user, and returns its output. The error repeats that, because Gomega shows only the error.
func (u user) run(args ...string) (string, error) {
	output, err := u.command(binary, args...).CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%w: %s", err, output)
	}
	return string(output), err
}

// start leaves seedbed running, until the spec ends at the latest.
func (u user) start(input io.Reader, args ...string) *gexec.Session {
	GinkgoHelper()
	cmd := u.command(binary, args...)
	cmd.Stdin = input
	session, err := gexec.Start(cmd, nil, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill() })
	return session
}

// raw sends a request to the gateway, for a path below the spec's namespace.
func (u user) raw(path string) (*http.Response, error) {
	config, err := clientcmd.BuildConfigFromFlags("", string(u))
	Expect(err).NotTo(HaveOccurred())
	web, err := rest.HTTPClientFor(config)
	Expect(err).NotTo(HaveOccurred())
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s/apis/%s/namespaces/%s/%s", config.Host, seedbed.AccessGroupVersion, namespace, path), nil)
	Expect(err).NotTo(HaveOccurred())
	req.Header.Set("Cookie", "session=the-callers")
	req.Header.Set("X-Question", "kept")
	return web.Do(req)
}

// awaitGateway waits until the hub's API server uses the gateway again. It is slow to notice that a killed hub is back.
func awaitGateway() {
	GinkgoHelper()
	Eventually(func() string { report, _ := cli("doctor"); return report }).WithPolling(time.Second).Should(ContainSubstring("The gateway answers"))
}

func beOneError(words ...string) gomegatypes.GomegaMatcher {
	matchers := []gomegatypes.GomegaMatcher{MatchRegexp(`^error: [^\n]+\n$`)}
	for _, word := range words {
		matchers = append(matchers, ContainSubstring(word))
	}
	return And(matchers...)
}
