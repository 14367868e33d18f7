package gateway

import (
	"crypto/hmac"
	"encoding/base64"
	"encoding/json"
	"net/http"
	"strings"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	seedbed "github.com/seedbed-dev/seedbed/apis/seedbed/v1alpha1"
	"github.com/seedbed-dev/seedbed/internal/credential"
	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/workload"
)

// ticketTTL is how long a ticket can be presented. It allows for the clocks of the hub's nodes to differ.
const ticketTTL = 30 * time.Second

// ticket lets "seedbed port-forward" continue at the link's own address, so that its bytes pass no API server. The gateway signs a ticket
// only for a port-forward that the hub's API server has authorized and audited, and it opens nothing but that workload's ports.
type ticket struct {
	Kind      string           `json:"kind"`
	Key       client.ObjectKey `json:"key"`
	BindingID string           `json:"bindingID"`
	Expires   time.Time        `json:"expires"`
}

// offerOwnAddress returns the zero value if the link has no address of its own.
func (g *Gateway) offerOwnAddress(c *call) link.Offer {
	address, _ := g.Relay.OwnAddress()
	payload, _ := json.Marshal(ticket{c.kind.Name(), c.key, c.binding.ID, g.Clock.Now().Add(ticketTTL)}) // Strings and a time always encode.
	signature, err := g.Relay.Sign(payload)
	if address == nil || err != nil {
		return link.Offer{}
	}
	return link.Offer{Address: credential.OwnAddress(address), Ticket: base64.RawURLEncoding.EncodeToString(payload) + "." + base64.RawURLEncoding.EncodeToString(signature)}
}

func (g *Gateway) readTicket(encoded string) (t ticket, valid bool) {
	first, second, _ := strings.Cut(encoded, ".")
	// What does not decode has no valid signature.
	payload, _ := base64.RawURLEncoding.DecodeString(first)
	signature, _ := base64.RawURLEncoding.DecodeString(second)
	wanted, err := g.Relay.Sign(payload)
	valid = err == nil && hmac.Equal(signature, wanted) && json.Unmarshal(payload, &t) == nil && g.Clock.Now().Before(t.Expires)
	return t, valid
}

// OwnAddressHandler returns what the gateway serves at the link's own address: port-forwards for the holders of tickets.
func (g *Gateway) OwnAddressHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+link.TicketPath, handlerFunc(func(w http.ResponseWriter, req *http.Request) error {
		t, valid := g.readTicket(req.Header.Get(link.TicketHeader))
		if !valid || !link.Requested(req) {
			return statusError(http.StatusUnauthorized, "the ticket is missing, has expired, or is not from this hub")
		}
		c := &call{w: w, req: req, kind: workload.KindNamed(t.Kind), key: t.Key, subresource: seedbed.AccessPortForward, onlyBinding: t.BindingID}
		return g.serve(c, subresource{needsRunning: true, serve: (*Gateway).serveTicket})
	}))
	return g.counted(mux)
}

func (g *Gateway) serveTicket(c *call) error {
	if c.req.Header.Get(link.OnlyHolderHeader) != "" && g.Relay.NeedsPeer(c.seed) {
		return misdirectedError(c)
	}
	g.serveLink(c)
	return nil
}

func misdirectedError(c *call) error {
	return statusError(http.StatusMisdirectedRequest, "this relay does not hold the link of Seed %s", c.seed.Name)
}
