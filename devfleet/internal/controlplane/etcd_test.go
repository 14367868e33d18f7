package controlplane

import (
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"

	. "github.com/onsi/gomega"
)

func TestOnlyItsOwnerCanReachEtcd(t *testing.T) {
	g, dir := NewWithT(t), t.TempDir()
	etcd, err := StartEtcd(t.Context(), filepath.Join(dir, "data"), filepath.Join(dir, "log"))
	g.Expect(err).NotTo(HaveOccurred())
	address, err := url.Parse(etcd.URL)
	g.Expect(err).NotTo(HaveOccurred())
	sockets := filepath.Dir(address.Path)
	defer func() {
		g.Expect(etcd.Stop()).To(Succeed())
		g.Expect(sockets).NotTo(BeADirectory())
	}()

	config := etcd.server.Config()
	for _, listener := range slices.Concat(config.ListenClientUrls, config.ListenPeerUrls) {
		g.Expect(listener.Scheme).To(Equal("unix"), "any user of the machine can connect to a TCP port")
		g.Expect(filepath.Dir(listener.Path)).To(Equal(sockets))
	}
	g.Expect(os.Stat(sockets)).To(HaveField("Mode()", os.ModeDir|0o700))
}
