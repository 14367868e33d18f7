VERSION ?= $(shell sed -n 's/^var Current = "\(.*\)"/\1/p' internal/version/version.go)
DEMO_DIR ?= .demo
# The seed of the property tests. 0 picks a random one.
SEED ?= 1

export CGO_ENABLED = 0
LDFLAGS = -s -w -X github.com/seedbed-dev/seedbed/internal/version.Current=$(VERSION)
CONTROLLER_GEN = bin/controller-gen
MAKEFLAGS += --no-print-directory

.PHONY: help build demo demo-down test generate verify lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/seedbed
	go build -ldflags '$(LDFLAGS)' -o bin/seedbed ./cmd/seedbed

demo: build ## Start a local hub with three spokes, and run the examples on it
	bin/seedbed demo up --dir $(DEMO_DIR)
	bin/seedbed apply --kubeconfig $(DEMO_DIR)/hub.kubeconfig -f manifests/examples --wait 60s
	@echo
	bin/seedbed status --kubeconfig $(DEMO_DIR)/hub.kubeconfig

demo-down: build ## Stop the demo
	bin/seedbed demo down --dir $(DEMO_DIR)

test: ## Run the unit tests, then the specs against real API servers
	RAPID_SEED=$(SEED) go test $$(go list ./... | grep -v /e2e)
	go test -count=1 -p 1 -timeout 30m ./e2e ./e2e/demo -v -ginkgo.v -ginkgo.no-color

generate: $(CONTROLLER_GEN) ## Regenerate deep copies, CRDs and roles
	$(CONTROLLER_GEN) object crd paths=./apis/... output:crd:dir=manifests/crds
	$(CONTROLLER_GEN) rbac:roleName=seedbed-hub,fileName=hub.yaml paths='./hub/...;./controllers/hub/...' output:dir=manifests/rbac
	$(CONTROLLER_GEN) rbac:roleName=seedbed-seedlet,fileName=seedlet.yaml paths='./spoke/...;./controllers/spoke/...' output:dir=manifests/rbac
	$(CONTROLLER_GEN) rbac:roleName=seedbed-hub-access,fileName=hub-access.yaml paths='./internal/connection/...;./internal/transport/direct/...' output:dir=manifests/rbac

verify: generate ## Fail if generated files or go.mod are not current
	go mod tidy -diff
	@git status --porcelain -- manifests '*zz_generated*' | (! grep .) || (echo 'Run "make generate" and commit the result.'; false)

lint: ## Run go vet and golangci-lint
	go vet ./...
	golangci-lint run

$(CONTROLLER_GEN): hack/tools/go.mod
	go -C hack/tools build -o ../../$@ sigs.k8s.io/controller-tools/cmd/controller-gen
