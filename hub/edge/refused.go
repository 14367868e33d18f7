package edge

// These messages say why the edge refuses a feature of E2B's. It accepts no setting that it would ignore.
const (
	noSnapshots = "Seedbed does not support snapshots and forks yet"
	noVolumes   = "Seedbed does not support E2B's volumes: give the template volumeClaimTemplates"
	noColdPause = "Seedbed cannot keep a sandbox's whole file system without its memory: use the default kind of pause"
)

var refusedRoutes = []struct {
	message  string
	patterns []string
}{
	{noSnapshots, []string{"/sandboxes/{id}/snapshots", "/sandboxes/{id}/fork", "/snapshots", "DELETE /templates/{id}"}},
	{noVolumes, []string{"/volumes", "/volumes/", "/volumecontent/"}},
	{"Seedbed does not support E2B's secrets: give the template a Kubernetes Secret", []string{"/secrets", "/secrets/"}},
	{`Seedbed does not serve E2B's logs: use "seedbed logs"`, []string{"/sandboxes/{id}/logs", "/v2/sandboxes/{id}/logs"}},
	{"Seedbed serves the metrics of one sandbox at a time", []string{"GET /sandboxes/metrics"}},
	{`Seedbed does not manage keys and teams through E2B's API: use "seedbed key"`, []string{"/api-keys", "/api-keys/", "/teams", "/teams/"}},
	{
		"Seedbed does not build or manage templates through E2B's API: a template is a SandboxSet or a SandboxTemplate with an image of your own",
		[]string{"/templates", "/templates/", "/v2/templates", "/v2/templates/", "/v3/templates", "/v3/templates/"},
	},
}
