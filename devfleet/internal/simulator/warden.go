package simulator

import (
	"encoding/json"
	"net/http"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/seedbed-dev/seedbed/internal/render/wardenpod"
	"github.com/seedbed-dev/seedbed/internal/wardenapi"
)

// answerForWarden says that the asked-for Pod's order has been carried out.
func (s *simulator) answerForWarden(w http.ResponseWriter, r *http.Request) {
	pods, _ := s.pods.List(labels.Everything()) // a lister cannot fail
	for _, pod := range pods {
		if r.URL.Path == wardenapi.ReportPath(string(pod.UID)) {
			order := wardenpod.Order(pod)
			_ = json.NewEncoder(w).Encode(wardenapi.Report{Serial: order.Serial, Frozen: order.Freeze})
			return
		}
	}
	http.NotFound(w, r)
}
