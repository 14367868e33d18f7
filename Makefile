VERSION ?= $(shell sed -n 's/^var Current = "\(.*\)"/\1/p' internal/version/version.go)
IMAGE ?= seedbed:$(VERSION)
ARCH ?= $(shell go env GOARCH)
DEMO_DIR ?= .demo
# The seed of the property tests. 0 picks a random one.
SEED ?= 1

export CGO_ENABLED = 0
LDFLAGS = -s -w -X github.com/seedbed-dev/seedbed/internal/version.Current=$(VERSION)
CONTROLLER_GEN = bin/controller-gen
HUB_CHART = manifests/charts/seedbed-hub
SEEDLET_CHART = manifests/charts/seedbed-seedlet
# With no Docker daemon, kind runs on a private one and on images made here.
WITH_DOCKER = $(shell docker info >/dev/null 2>&1 || echo kind/offline.sh with)
MAKEFLAGS += --no-print-directory

.PHONY: help build image-binary image demo demo-down test soak bench e2e e2e-run dist generate verify lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/seedbed
	go build -ldflags '$(LDFLAGS)' -o bin/seedbed ./cmd/seedbed
	@ln -sf seedbed bin/kubectl-seedbed && ln -sf seedbed bin/kubectl_complete-seedbed

image-binary:
	GOOS=linux GOARCH=$(ARCH) go build -tags image -ldflags '$(LDFLAGS)' -o bin/image/linux-$(ARCH)/ ./cmd/...

image: image-binary ## Build the image, named by IMAGE
	docker build --quiet --file Dockerfile --platform linux/$(ARCH) --build-arg TARGETARCH=$(ARCH) --tag $(IMAGE) bin/image

demo: build ## Start a local hub with three spokes, and run the examples on it
	bin/seedbed demo up --dir $(DEMO_DIR)
	bin/seedbed apply --kubeconfig $(DEMO_DIR)/hub.kubeconfig -f manifests/examples --wait 60s
	@# Applications need a controller manager, and the demo has said so if it has none.
	@test ! -e $(DEMO_DIR)/logs/hub-controller-manager.log || \
		bin/seedbed apply --kubeconfig $(DEMO_DIR)/hub.kubeconfig -f manifests/examples/applications --wait 60s
	@echo
	bin/seedbed status --kubeconfig $(DEMO_DIR)/hub.kubeconfig

demo-down: build ## Stop the demo
	bin/seedbed demo down --dir $(DEMO_DIR)

# Specs mostly wait, so more of them run at once than there are cores.
PROCS ?= 4
# A label filter for the specs that run on kind. Empty means all.
SPECS ?=
GINKGO = go tool ginkgo -v --silence-skips $(if $(CI),--no-color) --timeout=40m

test: build ## Run the unit tests, then the specs against real API servers
	RAPID_SEED=$(SEED) go test $$(go list ./... | grep -v /e2e)
	$(GINKGO) --procs=$(PROCS) --label-filter='!tools' ./e2e
	PATH="$(CURDIR)/bin:$$PATH" go test -count=1 -p 1 -v ./e2e/ocm ./e2e/demo ./e2e/example ./e2e/upgrade ./e2e/soak

SOAK ?= -duration=8m -workloads=5000 -calm=6
soak: ## Run random churn and faults, while a watcher checks the promises
	go test -count=1 -v -timeout=0 ./e2e/soak -ginkgo.v -seed=$(SEED) $(SOAK)

BENCH ?= Relay
bench: ## Measure the image's build of the hub beside a bare relay. BENCH=. runs every benchmark
	go build -tags image -ldflags '$(LDFLAGS)' -o bin/bench/ ./cmd/seedbed
	PATH="$(CURDIR)/bin/bench:$$PATH" go test -v -timeout=0 -run='^$$' -benchtime=1x -bench='$(BENCH)' ./e2e/bench $(BENCH_FLAGS)

e2e: ## Run the specs on kind, with real containers, a browser, promtool and Python
	go mod download
	$(WITH_DOCKER) $(MAKE) e2e-run

e2e-run: image
	SEEDBED_BACKEND=kind $(GINKGO) --procs=$(PROCS) --label-filter='$(SPECS)' ./e2e
	$(GINKGO) ./e2e/install

dist: ## Build a release's binaries and charts into dist/
	VERSION='$(VERSION)' REPOSITORY='$(or $(REPOSITORY),seedbed)' LDFLAGS='$(LDFLAGS)' hack/dist.sh

role = $(CONTROLLER_GEN) rbac:roleName=seedbed-$(1),fileName=$(1).yaml output:dir=$(2)/generated paths='$(3)'

generate: $(CONTROLLER_GEN) ## Regenerate deep copies, CRDs, roles and the charts' shared parts
	$(CONTROLLER_GEN) object crd paths=./apis/... output:crd:dir=manifests/crds
	$(call role,hub,$(HUB_CHART),./hub/...;./controllers/hub/...)
	$(call role,hub-ocm,$(HUB_CHART),./internal/transport/ocm)
	$(call role,courier,$(SEEDLET_CHART),./controllers/spoke/courier)
	$(call role,seedlet,$(SEEDLET_CHART),./spoke/...;./controllers/spoke/report;./controllers/spoke/register;./controllers/spoke/grant)
	$(call role,sandbox-runtime,$(SEEDLET_CHART),./controllers/spoke/sandbox)
	$(call role,application-runtime,$(SEEDLET_CHART),./controllers/spoke/application)
	$(call role,application-powers,$(SEEDLET_CHART),./internal/trust)
	$(call role,hub-access,$(SEEDLET_CHART),./internal/connection;./internal/transport/direct)
	$(call role,hub-supply,$(SEEDLET_CHART),./internal/supply;./internal/reach)
	rm -rf $(HUB_CHART)/generated/crds && cp -R manifests/crds $(HUB_CHART)/generated/ && rm $(HUB_CHART)/generated/crds/*_seedlets.yaml $(HUB_CHART)/generated/crds/*_parcels.yaml
	cp $(HUB_CHART)/templates/_common.tpl $(SEEDLET_CHART)/templates/

verify: generate ## Fail if generated files or go.mod are not current
	go mod tidy -diff
	@git status --porcelain -- manifests '*zz_generated*' | (! grep .) || (echo 'Run "make generate" and commit the result.'; false)

lint: ## Check the Go code, the scripts, the charts and the workflow
	go vet ./...
	go vet -tags image ./cli
	@# Its cache holds paths, so one that checkouts share reports the files of another.
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache golangci-lint run
	shellcheck .ci/run hack/*.sh kind/*.sh kind/offline/*.sh
	helm lint --strict $(HUB_CHART) $(SEEDLET_CHART)
	actionlint

$(CONTROLLER_GEN): hack/tools/go.mod
	go -C hack/tools build -o ../../$@ sigs.k8s.io/controller-tools/cmd/controller-gen
