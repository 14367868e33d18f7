package gatewayclient

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/seedbed-dev/seedbed/internal/link"
	"github.com/seedbed-dev/seedbed/internal/text"
)

const (
	// ownAddressTimeout is how long a port-forward tries the link's own address, which may be closed to this machine.
	ownAddressTimeout = 3 * time.Second
	// These limit the search for the relay that holds the Seed's link. A load balancer may send every attempt to the same relay.
	maxHolderAttempts, maxHolderSearch = 8, 500 * time.Millisecond
)

// takeOffer returns a link to the gateway at the link's own address, or nil if there is no such address.
func takeOffer(ctx context.Context, gateway *link.Client) (*link.Client, error) {
	ctx, cancel := context.WithTimeout(ctx, ownAddressTimeout)
	defer cancel()
	stream, err := gateway.Open(ctx, link.Ticket)
	if err != nil {
		return nil, err
	}
	var offer link.Offer
	answer, err := stream.ReadAll(ctx)
	if err = errors.Join(err, json.Unmarshal(answer, &offer)); err != nil || offer.Address == nil {
		return nil, err
	}
	conn, err := dialOffer(ctx, offer)
	if err != nil {
		return nil, fmt.Errorf("%s: %s", offer.Address.Server, text.StableError(err, ownAddressTimeout))
	}
	return link.NewClient(ctx, conn, link.Data)
}

// dialOffer prefers the relay that holds the Seed's link, because any other must pass each byte on to that one. Only the load balancer
// can choose the relay, so dialOffer dials again, and in the end accepts any relay.
func dialOffer(ctx context.Context, offer link.Offer) (net.Conn, error) {
	header, began := http.Header{link.TicketHeader: {offer.Ticket}, link.OnlyHolderHeader: {"true"}}, time.Now()
	for attempt := 0; attempt < maxHolderAttempts && time.Since(began) < maxHolderSearch; attempt++ {
		conn, err := offer.Address.Dial(ctx, link.TicketPath, header, nil)
		if status, ok := errors.AsType[*apierrors.StatusError](err); !ok || status.ErrStatus.Code != http.StatusMisdirectedRequest {
			return conn, err
		}
	}
	header.Del(link.OnlyHolderHeader)
	return offer.Address.Dial(ctx, link.TicketPath, header, nil)
}
