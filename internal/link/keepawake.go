package link

import (
	"net/url"
	"time"
)

// KeepAwakePath is the path of every target that KeepAwake.Target returns.
const KeepAwakePath = "/keep-awake"

// KeepAwake names a Sandbox that must wake, and must not sleep while the stream is open. Only the leading seedlet accepts that stream. It
// sends one Wakefulness, as JSON, and ends the stream if that stops being true.
type KeepAwake struct {
	Namespace, Name, BindingID string
}

// Target returns the target of the stream.
func (k KeepAwake) Target() Target {
	return Target(KeepAwakePath + "?" + url.Values{"namespace": {k.Namespace}, "name": {k.Name}, "binding": {k.BindingID}}.Encode())
}

// ParseKeepAwake reads the KeepAwake from the URL of a stream's request.
func ParseKeepAwake(target *url.URL) KeepAwake {
	query := target.Query()
	return KeepAwake{Namespace: query.Get("namespace"), Name: query.Get("name"), BindingID: query.Get("binding")}
}

// Wakefulness says whether a Sandbox serves calls. The zero value means that it is still waking.
type Wakefulness struct {
	Awake bool `json:"awake,omitempty"`
	// Starting is for how much longer a closed port may only mean that the server in a new Pod does not listen yet.
	Starting time.Duration `json:"starting,omitempty"`
	// Refusal says why a call does not wake the Sandbox. It lacks a subject, as the errors of podaccess do.
	Refusal string `json:"refusal,omitempty"`
}
