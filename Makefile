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

.PHONY: help build image-binary image demo demo-down test unit spec specs specs-main specs-other versions cover soak bench e2e e2e-run e2e-main e2e-install dist generate verify lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/seedbed
	go build -ldflags '$(LDFLAGS)' -o bin/seedbed ./cmd/seedbed
	@ln -sf seedbed bin/kubectl-seedbed && ln -sf seedbed bin/kubectl_complete-seedbed

image-binary:
	GOOS=linux GOARCH=$(ARCH) go build -tags image -ldflags '$(LDFLAGS)' -o bin/image/linux-$(ARCH)/ ./cmd/seedbed ./cmd/warden
	@# Every Sandbox holds its own copy of the agent in memory, so that is built for size: with no HTTP/2, and no inlining.
	GOOS=linux GOARCH=$(ARCH) go build -tags nethttpomithttp2 -gcflags='all=-l -dwarf=false' -ldflags '$(LDFLAGS)' -o bin/image/linux-$(ARCH)/ ./cmd/agent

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

# Specs spend much of their time waiting, so more processes run them than there are cores.
PROCS ?= 4
GINKGO = go tool ginkgo -v --silence-skips --fail-on-empty $(if $(CI),--no-color) --timeout=40m
export SEEDBED_BINARY ?= $(CURDIR)/bin/seedbed
# With "go test ./...", Go would also compile the packages that have no tests.
UNIT_PACKAGES = $$(go list -f '{{if or .TestGoFiles .XTestGoFiles}}{{.ImportPath}}{{end}}' ./... | grep -v -e /e2e -e /hack)

test: unit specs ## Run the unit tests, then the specs against real API servers

unit: ## Run the unit tests, with the race detector
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 RAPID_SEED=$(SEED) go test -race -vet=off $(UNIT_PACKAGES)

SUITE ?= ./e2e
spec: build ## Run the specs whose names match FOCUS, a regular expression. SUITE=./e2e/ocm chooses another suite
	$(if $(FOCUS),,$(error Name the spec, as in: make spec FOCUS='keeps the Pod'))
	$(GINKGO) --focus="$$FOCUS" $(SUITE)

specs: build
	$(MAKE) -j2 --keep-going specs-main specs-other

specs-main:
	$(GINKGO) --procs=$(PROCS) --label-filter='!tools' ./e2e

specs-other:
	PATH="$(dir $(SEEDBED_BINARY)):$$PATH" go test -count=1 -p 1 -vet=off -timeout=40m ./e2e/ocm ./e2e/demo ./e2e/upgrade ./e2e/example

# A label filter for the specs that run on a fleet with two versions of Kubernetes. With "!tools", all of them do.
MIXED_SPECS ?= mixed || containers
versions: build ## Run some specs on a fleet that mixes Kubernetes 1.30 and 1.34
	SEEDBED_KUBERNETES=1.30,1.34,1.30 $(GINKGO) --procs=2 --label-filter='$(MIXED_SPECS)' ./e2e

MIN_COVERAGE = 85
cover: ## Measure how many statements the unit tests and the specs reach together
	MIN_COVERAGE=$(MIN_COVERAGE) RAPID_SEED=$(SEED) hack/cover.sh $(UNIT_PACKAGES)

SOAK ?= -duration=8m -workloads=5000 -calm=6
soak: build ## Run random churn and faults with the race detector, while a watcher checks the promises
	go test -count=1 -v -vet=off -timeout=0 ./e2e/soak -ginkgo.v -seed=$(SEED) $(SOAK)

BENCH ?= Speed
BENCH_WITH_SDK = $(findstring Edge,$(BENCH))$(findstring Rules,$(BENCH))$(filter .,$(BENCH))
BENCH_ON_KIND = $(findstring Ports,$(BENCH))$(findstring Wake,$(BENCH))$(BENCH_WITH_SDK)
bench: build $(if $(BENCH_WITH_SDK),e2e/sdk/node_modules) ## Measure the image's build of the hub beside a baseline. BENCH=. runs every benchmark
	go build -tags image -ldflags '$(LDFLAGS)' -o bin/bench/ ./cmd/seedbed
	PATH="$(CURDIR)/bin:$$PATH" SEEDBED_DAEMON_BINARY=$(CURDIR)/bin/bench/seedbed $(if $(BENCH_ON_KIND),$(WITH_DOCKER)) go test -v -timeout=0 -run='^$$' -benchtime=1x -bench='$(BENCH)' ./e2e/bench $(BENCH_FLAGS)

# A label filter for the specs that run on kind. Empty means all.
SPECS ?=
e2e: e2e/sdk/node_modules ## Run the specs on kind, with real containers, a browser, E2B's SDK, promtool and Python
	go mod download
	$(WITH_DOCKER) $(MAKE) e2e-run

e2e/sdk/node_modules: e2e/sdk/package-lock.json
	npm ci --prefix e2e/sdk --ignore-scripts --engine-strict --no-audit --no-fund
	@touch $@

# One fleet runs at a time. On two cores, two fleets leave their API servers too little CPU time to pass their probes.
e2e-run: build image
	$(MAKE) -j1 --keep-going e2e-main e2e-install

e2e-main:
	SEEDBED_BACKEND=kind $(GINKGO) --procs=$(PROCS) --label-filter='$(SPECS)' ./e2e

e2e-install:
	go test -count=1 -vet=off -p 1 -timeout=40m ./e2e/install ./e2e/tutorial

dist: ## Build a release's binaries and charts into dist/
	VERSION='$(VERSION)' REPOSITORY='$(or $(REPOSITORY),seedbed)' LDFLAGS='$(LDFLAGS)' hack/dist.sh

role = $(CONTROLLER_GEN) rbac:roleName=seedbed-$(1),fileName=$(1).yaml output:dir=$(2)/generated paths='$(3)'

generate: $(CONTROLLER_GEN) bin/protoc ## Regenerate deep copies, CRDs, roles, RPC code, the charts' shared parts and docs/reference
	bin/protoc internal/agentapi/*/*.proto
	$(CONTROLLER_GEN) object crd paths=./apis/... output:crd:dir=manifests/crds
	$(call role,hub,$(HUB_CHART),./controllers/hub/...;./hub/gateway;./hub/relay)
	$(call role,edge,$(HUB_CHART),./hub/edge)
	$(call role,hub-ocm,$(HUB_CHART),./hub/ocm)
	$(call role,seedlet,$(SEEDLET_CHART),./controllers/spoke;./controllers/spoke/heartbeat;./controllers/spoke/registration;./controllers/spoke/namespace;./spoke/linkserver)
	$(call role,egress,$(SEEDLET_CHART),./controllers/egress)
	$(call role,sandbox-runtime,$(SEEDLET_CHART),./controllers/spoke/sandbox)
	$(call role,application-runtime,$(SEEDLET_CHART),./controllers/spoke/application)
	$(call role,application-powers,$(SEEDLET_CHART),./spoke/trust)
	$(call role,hub-access,$(SEEDLET_CHART),./internal/transport/connection;./internal/transport/direct)
	$(call role,hub-supply,$(SEEDLET_CHART),./hub/refsync;./internal/podaccess)
	rm -rf $(HUB_CHART)/generated/crds && cp -R manifests/crds $(HUB_CHART)/generated/ && rm $(HUB_CHART)/generated/crds/*_seedlets.yaml
	cp $(HUB_CHART)/templates/_common.tpl $(SEEDLET_CHART)/templates/
	go test -count=1 -vet=off ./hack/manual -update

verify: generate ## Fail if generated files or go.mod are not current, or a link in the manual is broken
	go mod tidy -diff
	@git status --porcelain -- manifests docs/reference '*zz_generated*' '*.pb.go' '*.connect.go' | (! grep .) || (echo 'Run "make generate" and commit the result.'; false)

lint: bin/typecheck ## Check the Go code, the scripts, the charts and the workflow
	go vet ./...
	go vet -tags image,cover ./cmd/seedbed
	GOOS=darwin GOARCH=arm64 bin/typecheck ./...
	@# Its cache holds paths, so one that checkouts share reports the files of another.
	GOLANGCI_LINT_CACHE=$(CURDIR)/bin/lint-cache golangci-lint run
	shellcheck .ci/run hack/*.sh kind/*.sh kind/offline/*.sh
	helm lint --strict $(HUB_CHART) $(SEEDLET_CHART)
	actionlint

$(CONTROLLER_GEN): hack/tools/go.mod
	go -C hack/tools build -o ../../$@ sigs.k8s.io/controller-tools/cmd/controller-gen

bin/typecheck bin/protoc: bin/%: hack/tools/go.mod hack/tools/%/main.go
	go -C hack/tools build -o ../../$@ ./$*
