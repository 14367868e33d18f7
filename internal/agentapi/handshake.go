package agentapi

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
)

// Secret proves to one Pod's agent that a connection comes from the seedlet. The Pod's spec holds only its digest, so neither a reader of
// the Pod nor a neighbouring Pod can use the agent.
type Secret [32]byte

// Digest returns the SHA-256 of the secret.
func (s Secret) Digest() string {
	sum := sha256.Sum256(s[:])
	return hex.EncodeToString(sum[:])
}

// Hello is the first thing that the seedlet sends on a connection to the agent's link port. The agent answers with a Reply.
type Hello struct {
	Secret Secret
	// Port is the port on the Pod's loopback interface to which the agent must connect the seedlet, or OwnAPI.
	Port uint16
}

// OwnAPI is the Port of a Hello that asks for the agent's own API. Requests on such a connection need no access token.
const OwnAPI = 0

// Reply is the agent's answer to a Hello.
type Reply byte

// The values of Reply. After Accepted, the connection leads to what the Hello has asked for.
const (
	Accepted Reply = iota + 1
	WrongSecret
	PortClosed
)

// Greet sends a Hello, and returns the Reply.
func Greet(conn io.ReadWriter, hello Hello) (reply Reply, err error) {
	if err = binary.Write(conn, binary.BigEndian, hello); err == nil {
		err = binary.Read(conn, binary.BigEndian, &reply)
	}
	if err == nil && (reply < Accepted || reply > PortClosed) {
		err = errors.New("another program than the agent has answered")
	}
	return reply, err
}

// ReadHello reads a Hello.
func ReadHello(conn io.Reader) (hello Hello, err error) {
	err = binary.Read(conn, binary.BigEndian, &hello)
	return hello, err
}

// Send writes the reply.
func (r Reply) Send(conn io.Writer) error {
	_, err := conn.Write([]byte{byte(r)})
	return err
}
