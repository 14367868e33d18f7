package doctor

import (
	"context"
	"net"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// ProbeCommand is the hidden command that the Pods of the network probe run. Its arguments are AwaitOpen or AwaitBlocked, and an
// address.
const (
	ProbeCommand = "await-connection"
	AwaitOpen    = "open"
	AwaitBlocked = "blocked"
)

const (
	// probeMissedCode is that command's exit code if the connection did not reach the state. Any other failure exits with 1.
	probeMissedCode = 3
	// connectionPatience allows for a network plugin that applies a policy to a new Pod only after a delay.
	connectionPatience = 15 * time.Second
	// attemptsInARow keeps one lost packet from counting as a block.
	attemptsInARow = 3
)

// AwaitConnection connects to an address until the connections are open or blocked, as state says. It returns the exit code for
// ProbeCommand.
func AwaitConnection(ctx context.Context, state, address string) (exitCode int) {
	dialer, matches := &net.Dialer{Timeout: time.Second}, 0
	err := wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, connectionPatience, true, func(ctx context.Context) (bool, error) {
		connection, err := dialer.DialContext(ctx, "tcp", address)
		if err == nil {
			_ = connection.Close()
		}
		if matches++; (err == nil) != (state == AwaitOpen) {
			matches = 0
		}
		return matches == attemptsInARow, ctx.Err()
	})
	if err != nil {
		return probeMissedCode
	}
	return 0
}
