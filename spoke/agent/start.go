//go:build linux

package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"syscall"

	"github.com/seedbed-dev/seedbed/internal/agentapi"
)

const (
	serveCommand = "serve"
	// localSocket is where the command exec reaches the agent. It is abstract, because the container may have no writable directory.
	localSocket = "@seedbed-agent"
)

// start starts the agent in the background, unless it is running. It opens the agent's sockets itself, so they accept connections as soon
// as it returns.
func start() error {
	c, err := readConfig()
	if err != nil {
		return err
	}
	local, err := net.ListenUnix("unix", &net.UnixAddr{Name: localSocket})
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil
	} else if err != nil {
		return err
	}
	linkPort, err := new(net.ListenConfig).Listen(context.Background(), "tcp", ":"+c.LinkPort)
	if err != nil {
		return err
	}
	localFile, localErr := local.File()
	linkFile, linkErr := linkPort.(*net.TCPListener).File()
	if err := errors.Join(localErr, linkErr); err != nil {
		return err
	}
	// The agent gets none of the hook's streams, because the container runtime waits until those are closed.
	daemon := exec.CommandContext(context.Background(), agentapi.Installed, serveCommand)
	daemon.ExtraFiles, daemon.SysProcAttr = []*os.File{localFile, linkFile}, &syscall.SysProcAttr{Setsid: true}
	return daemon.Start()
}

// maxThreads limits the threads that run Go code, because each costs memory, and a node may have hundreds of cores.
const maxThreads = 2

// serve runs the agent on the sockets that start has opened.
func serve() error {
	runtime.GOMAXPROCS(min(maxThreads, runtime.GOMAXPROCS(0)))
	c, configErr := readConfig()
	local, localErr := inheritedListener(3)
	linkPort, linkErr := inheritedListener(4)
	if err := errors.Join(configErr, localErr, linkErr); err != nil {
		return err
	}
	adoptOrphans() // They would otherwise go to the container's first process, which may never reap them.
	a := newAgent(currentAccounts(), os.DirFS("/sys/fs/cgroup"))
	go func() { _ = newServer(a.localHandler()).Serve(sameUserListener{local}) }()
	// The image may run an envd of its own on this port, and only programs inside the Pod use it.
	if loopback, err := new(net.ListenConfig).Listen(context.Background(), "tcp", fmt.Sprint("127.0.0.1:", agentapi.Port)); err == nil {
		go func() { _ = newServer(a.tokenHandler()).Serve(loopback) }()
	}
	return newServer(a.routes()).Serve(newLinkListener(linkPort, c.SecretDigest))
}

func inheritedListener(descriptor uintptr) (net.Listener, error) {
	file := os.NewFile(descriptor, "listener")
	defer func() { _ = file.Close() }() // Commands must not inherit it.
	return net.FileListener(file)
}
