package warden

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

func TestTheWardenKnowsAPodFromANode(t *testing.T) {
	const uid = "0a1b-2c3d"
	id := strings.Repeat("f", 64)
	for _, tc := range []struct {
		name, own, first string
		inPod            bool
	}{
		{"cgroup v1", "3:memory:/kubepods/pod0a1b-2c3d/a\n0::/", "3:memory:/kubepods/pod0a1b-2c3d/b\n0::/", true},
		{"systemd's names", "0::/kubepods-pod0a1b_2c3d.slice/a", "0::/kubepods-pod0a1b_2c3d.slice/b", true},
		{"a cgroup namespace", "0::/", "0::/../cri-containerd-" + id + ".scope", true},
		{"no sharing", "0::/", "0::/", false},
		{"no sharing, cgroup v1", "3:memory:/kubepods/pod0a1b-2c3d/a", "3:memory:/kubepods/pod0a1b-2c3d/a", false},
		{"hostPID", "0::/", "0::/../../../../init.scope", false},
		{"hostPID, cgroup v1", "3:memory:/kubepods/pod0a1b-2c3d/a", "3:memory:/", false},
		{"hostPID on a node that is a container", "3:memory:/docker/" + id + "/kubepods/pod0a1b-2c3d/a", "3:memory:/docker/" + id, false},
		{"another Pod", "0::/kubepods/pod9999/a", "0::/kubepods/pod9999/b", false},
		{"a laptop", "0::/user.slice/session-1.scope", "0::/init.scope", false},
		{"no cgroups", "", "", false},
	} {
		g := NewWithT(t)
		g.Expect(inPod(uid, tc.own, tc.first)).To(Equal(tc.inPod), tc.name)
		g.Expect(inPod("", tc.own, tc.first)).To(BeFalse(), tc.name)
	}
}

func TestWhichProcessesAFreezeIsFor(t *testing.T) {
	files := fstest.MapFS{"uptime": {}, "99/cmdline": {}}
	add := func(pid int, cgroup, command, name string, states ...string) {
		files[fmt.Sprint(pid, "/cgroup")], files[fmt.Sprint(pid, "/cmdline")] = &fstest.MapFile{Data: []byte(cgroup)}, &fstest.MapFile{Data: []byte(command)}
		for i, state := range states {
			files[fmt.Sprint(pid, "/task/", pid+i, "/stat")] = &fstest.MapFile{Data: fmt.Appendf(nil, "%d (%s) %s 7%s 555 0", pid+i, name, state, strings.Repeat(" 0", 17))}
		}
	}
	add(1, "pause", "", "pause", "S")
	add(10, "warden", "", "warden", "R")
	add(20, "main", "", "a) T (b", "T", "S")
	add(30, "main", "", "sh", "Z", "T")
	add(40, "main", "", "dead", "Z")
	add(50, "main", "", "runc:[2:INIT]", "S")
	add(70, "main", "", "vfork", "D", "R")
	add(60, "main", wardenapi.Installed+"\x00probe\x001", "warden", "S")

	NewWithT(t).Expect(proc{files: files, cgroup: "warden"}.list()).To(Equal(map[int]process{
		20: {identity: identity{PID: 20, Started: "555"}, parent: 7, threads: []int{21}},
		70: {identity: identity{PID: 70, Started: "555"}, parent: 7, threads: []int{70, 71}, blocked: 1},
		30: {identity: identity{PID: 30, Started: "555"}, parent: 7, stopped: true},
	}))
}

// A tenant's process chooses its own name, which the kernel puts into the stat file as it is.
func FuzzProcessName(f *testing.F) {
	for _, name := range []string{"sh", "", "a) T (b", ") R 1\n"} {
		f.Add(name)
	}
	f.Fuzz(func(t *testing.T, name string) {
		files := fstest.MapFS{"whole": {Data: fmt.Appendf(nil, "20 (%s) S 7%s 555 0", name, strings.Repeat(" 0", 17))}, "garbled": {Data: []byte(name)}}
		g := NewWithT(t)
		read, fields, err := proc{files: files}.stat("whole")
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect([]string{read, fields[statState], fields[statParent], fields[statStarted]}).To(Equal([]string{name, "S", "7", "555"}))
		if _, fields, err := (proc{files: files}).stat("garbled"); err == nil {
			g.Expect(len(fields)).To(BeNumerically(">", statStarted))
		}
	})
}

func FuzzCgroupFiles(f *testing.F) {
	f.Add("3:memory:/kubepods/pod0a1b/a\n0::/", "0::/kubepods/pod0a1b/b")
	f.Add("0::/user.slice", "0::/init.scope")
	f.Fuzz(func(t *testing.T, own, first string) {
		if inPod("0a1b", own, first) && cgroupPath(own) != "/" {
			NewWithT(t).Expect([]string{own, first}).To(HaveEach(ContainSubstring("pod0a1b")))
		}
	})
}
