package process

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"time"
)

// The range is below the ports that systems give to outgoing connections, one of
// which could take a port between its choice and its use, or during a restart.
const firstPort, lastPort = 12000, 20000

// reservations holds a UDP socket for each port that FreeAddress has returned. The socket lasts as long
// as this process, and keeps other fleets on the machine from choosing the port while nothing listens on it.
var reservations sync.Map

// FreeAddress returns a loopback address for a child process to listen on.
func FreeAddress(ctx context.Context) (string, error) {
	var config net.ListenConfig
	for range 100 {
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+rand.IntN(lastPort-firstPort))
		reservation, err := config.ListenPacket(ctx, "udp", address)
		if err != nil {
			continue
		}
		reservations.Store(address, reservation)
		if listener, err := config.Listen(ctx, "tcp", address); err == nil {
			return address, listener.Close()
		}
	}
	return "", errors.New("found no free port on loopback")
}

// HTTPReady returns a check that url answers 200.
func HTTPReady(client *http.Client, url string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return false
		}
		response, err := client.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
}
