// Package controlplane runs a real Kubernetes control plane as processes on the loopback interface.
package controlplane

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"

	"github.com/seedbed-dev/seedbed/devfleet/internal/assets"
	"github.com/seedbed-dev/seedbed/devfleet/internal/process"
	"github.com/seedbed-dev/seedbed/internal/credential/kubeconfig"
)

// controllers lists the controllers of kube-controller-manager that work without real nodes.
const controllers = "garbagecollector,namespace,serviceaccount,serviceaccount-token,root-ca-cert-publisher," +
	"pvc-protection,resourcequota,clusterrole-aggregation,deployment,replicaset,statefulset,daemonset,job,ttl-after-finished"

// maxTokenLifetime limits the lifetime of ServiceAccount tokens, as managed clusters do.
const maxTokenLifetime = 48 * time.Hour

const auditPolicy = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
- {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
`

// Options configures a control plane.
type Options struct {
	Name     string
	Programs assets.Programs
	EtcdURL  string
	StateDir string
	LogDir   string
	// AuditLog is the path of a file in which the API server records each write. If it is empty, nothing is recorded.
	AuditLog string
	// Env is added to the environment of the API server and the controller manager.
	Env []string
}

// ControlPlane is a running API server, with a controller manager if that program is available.
type ControlPlane struct {
	// Address is the API server's host and port.
	Address string
	Admin   *rest.Config

	options Options
	// processes holds the API server, followed by the controller manager.
	processes []*process.Process
	// starts holds the function that starts each of the processes, at the same index.
	starts []func(context.Context) error
}

// Start starts a control plane, and waits until it is ready.
func Start(ctx context.Context, options Options) (*ControlPlane, error) {
	address, err := process.FreeAddress(ctx)
	if err != nil {
		return nil, err
	}
	p := &ControlPlane{Address: address, options: options}
	for _, step := range []func(context.Context) error{p.writeFiles, p.startAPIServer, p.startControllerManager} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, p.Stop())
		}
	}
	return p, nil
}

// Stop kills the processes. They need no clean shutdown, because their data is thrown away.
func (p *ControlPlane) Stop() error {
	var errs []error
	for _, child := range p.processes {
		errs = append(errs, child.Kill())
	}
	return errors.Join(errs...)
}

func (p *ControlPlane) file(name string) string { return filepath.Join(p.options.StateDir, name) }

func (p *ControlPlane) writeFiles(context.Context) error {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, []string{"localhost"})
	if err != nil {
		return err
	}
	proxyCertificate, proxyKey, err := newFrontProxyCertificate()
	if err != nil {
		return err
	}
	signingKey, err := keyutil.MakeEllipticPrivateKeyPEM()
	if err != nil {
		return err
	}
	p.Admin = &rest.Config{
		Host: "https://" + p.Address, BearerToken: rand.Text(), QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: certificate},
	}
	errs := []error{kubeconfig.Write(p.file("admin.kubeconfig"), p.options.Name, p.Admin)}
	for name, data := range map[string][]byte{
		"tls.crt":     certificate,
		"tls.key":     key,
		"signing.key": signingKey,
		"proxy.crt":   proxyCertificate,
		"proxy.key":   proxyKey,
		"tokens.csv":  fmt.Appendf(nil, "%s,admin,admin,system:masters\n", p.Admin.BearerToken),
		"audit.yaml":  []byte(auditPolicy),
	} {
		errs = append(errs, os.WriteFile(p.file(name), data, 0o600))
	}
	return errors.Join(errs...)
}

// newFrontProxyCertificate returns the self-signed client certificate with which the API server authenticates to the hub's
// gateway. The certificate is also its own CA.
func newFrontProxyCertificate() (certificate, key []byte, err error) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	signed, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "front-proxy"}, private)
	if err != nil {
		return nil, nil, err
	}
	key, err = keyutil.MarshalPrivateKeyToPEM(private)
	return pem.EncodeToMemory(&pem.Block{Type: cert.CertificateBlockType, Bytes: signed.Raw}), key, err
}

func (p *ControlPlane) startAPIServer(ctx context.Context) error {
	host, port, err := net.SplitHostPort(p.Address)
	if err != nil {
		return err
	}
	// These admission plugins depend on controllers that do not run here.
	disabled := "TaintNodesByCondition"
	if p.options.Programs.ControllerManager == "" {
		disabled += ",ServiceAccount,StorageObjectInUseProtection,ResourceQuota"
	}
	args := []string{
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port, "--endpoint-reconciler-type=none",
		"--tls-cert-file=" + p.file("tls.crt"), "--tls-private-key-file=" + p.file("tls.key"),
		"--etcd-servers=" + p.options.EtcdURL, "--etcd-prefix=/" + p.options.Name,
		"--token-auth-file=" + p.file("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-issuer=https://" + p.options.Name + ".devfleet.invalid",
		"--service-account-key-file=" + p.file("signing.key"), "--service-account-signing-key-file=" + p.file("signing.key"),
		"--service-account-max-token-expiration=" + maxTokenLifetime.String(),
		"--proxy-client-cert-file=" + p.file("proxy.crt"), "--proxy-client-key-file=" + p.file("proxy.key"), "--requestheader-client-ca-file=" + p.file("proxy.crt"),
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group", "--requestheader-extra-headers-prefix=X-Remote-Extra-",
		"--service-cluster-ip-range=10.96.0.0/16", "--allow-privileged", "--disable-admission-plugins=" + disabled,
	}
	if p.options.AuditLog != "" {
		args = append(args, "--audit-policy-file="+p.file("audit.yaml"), "--audit-log-path="+p.options.AuditLog, "--audit-log-maxsize=10000")
	}
	client, err := rest.HTTPClientFor(p.Admin)
	if err != nil {
		return err
	}
	return p.run(ctx, p.options.Programs.APIServer, "apiserver", args, process.HTTPReady(client, p.Admin.Host+"/readyz"))
}

func (p *ControlPlane) startControllerManager(ctx context.Context) error {
	if p.options.Programs.ControllerManager == "" {
		return nil
	}
	admin, err := kubernetes.NewForConfig(p.Admin)
	if err != nil {
		return err
	}
	// The API server admits no Pod until the controller manager has created the default ServiceAccount.
	ready := func(ctx context.Context) bool {
		_, err := admin.CoreV1().ServiceAccounts(metav1.NamespaceDefault).Get(ctx, "default", metav1.GetOptions{})
		return err == nil
	}
	return p.run(ctx, p.options.Programs.ControllerManager, "controller-manager", []string{
		"--kubeconfig=" + p.file("admin.kubeconfig"), "--controllers=" + controllers, "--leader-elect=false", "--secure-port=0",
		"--service-account-private-key-file=" + p.file("signing.key"), "--root-ca-file=" + p.file("tls.crt"),
		"--kube-api-qps=500", "--kube-api-burst=1000",
	}, ready)
}

func (p *ControlPlane) run(ctx context.Context, program, logName string, args []string, ready func(context.Context) bool) error {
	child := process.New(program, filepath.Join(p.options.LogDir, p.options.Name+"-"+logName+".log"), p.options.Env...)
	start := func(ctx context.Context) error { return child.Start(ctx, args, ready) }
	p.processes, p.starts = append(p.processes, child), append(p.starts, start)
	return start(ctx)
}

// RestartAPIServer kills the API server, starts it again, and waits until it is ready.
func (p *ControlPlane) RestartAPIServer(ctx context.Context) error {
	return errors.Join(p.processes[0].Kill(), p.starts[0](ctx))
}
