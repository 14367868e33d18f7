package linkserver

import (
	"encoding/json"
	"net/http"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/seedbed-dev/seedbed/internal/link"
)

// keepAwake serves a stream to a link.KeepAwake. It accepts the stream at once, so that the gateway can tell a slow wake from a silent seedlet.
func (s *Streams) keepAwake(w http.ResponseWriter, req *http.Request) {
	wanted := link.ParseKeepAwake(req.URL)
	stream, err := s.Activity.Open(client.ObjectKey{Namespace: wanted.Namespace, Name: wanted.Name}, wanted.BindingID)
	if err != nil {
		link.Refuse(w, &link.StreamError{Code: http.StatusMisdirectedRequest, Message: err.Error()})
		return
	}
	defer stream.Close()
	// A failed write also ends the request's context.
	caller := http.NewResponseController(w)
	_ = caller.Flush()
	verdict := stream.Await(req.Context(), link.Wakefulness{})
	_ = json.NewEncoder(w).Encode(verdict)
	if verdict.Awake && caller.Flush() == nil {
		stream.Await(req.Context(), verdict)
	}
}
