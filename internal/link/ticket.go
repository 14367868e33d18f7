package link

// Ticket is the target at which the gateway answers "seedbed port-forward" with an Offer, as JSON.
const Ticket Target = "/ticket"

// An Offer is taken by dialling TicketPath at the link's own address, with the ticket in TicketHeader.
const (
	TicketPath   = "/portforward"
	TicketHeader = "Seedbed-Ticket"
	// OnlyHolderHeader asks a relay to answer 421 Misdirected Request if it would have to ask another relay for the Seed's link.
	OnlyHolderHeader = "Seedbed-Only-Holder"
)

// Offer invites a port-forward to continue at the link's own address. Address is nil if the link has none.
type Offer struct {
	Address *Address `json:"address,omitempty"`
	Ticket  string   `json:"ticket,omitempty"`
}
