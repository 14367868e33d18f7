version: "2"

linters:
  default: standard
  enable:
  - bodyclose
  - copyloopvar
  - depguard
  - errorlint
  - ginkgolinter
  - gocritic
  - misspell
  - nilerr
  - noctx
  - revive
  - unconvert
  - unparam
  settings:
    staticcheck:
      dot-import-whitelist: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]
    revive:
      enable-default-rules: true
      rules:
      - name: dot-imports
        arguments: [{allowedPackages: [github.com/onsi/ginkgo/v2, github.com/onsi/gomega]}]
    # Imports run one way. CONTRIBUTING.md describes the rooms.
    #   cmd -> cli -> controllers -> hub, spoke -> internal -> apis, manifests
    #   e2e -> devfleet -> internal
    depguard:
      rules:
        apis:
          files: ["${config-path}/apis/**", "${config-path}/manifests/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "the API types depend on nothing else of Seedbed"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
        internal:
          files: ["${config-path}/internal/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "internal/ is shared by several processes, so it may not import the code of one"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
        hub:
          files: ["${config-path}/hub/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "hub/ imports neither spoke/ nor a controller"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/hub
        spoke:
          files: ["${config-path}/spoke/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "spoke/ imports neither hub/ nor a controller"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/spoke
        hub-controllers:
          files: ["${config-path}/controllers/hub/*/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "a hub controller imports neither spoke/ nor another controller"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/hub
        spoke-controllers:
          files: ["${config-path}/controllers/spoke/*/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "a spoke controller imports neither hub/ nor another controller"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/spoke
        hub-process:
          files: ["${config-path}/controllers/hub/*.go"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "the hub process runs no code of the spoke"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/hub
          - github.com/seedbed-dev/seedbed/controllers/hub
        spoke-process:
          files: ["${config-path}/controllers/spoke/*.go"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "the seedlet runs no code of the hub"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/spoke
          - github.com/seedbed-dev/seedbed/controllers/spoke
        cli:
          files: ["${config-path}/cli/**", "!${config-path}/cli/demo/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "only cli/demo may import devfleet, because the image leaves that out"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/cli
          - github.com/seedbed-dev/seedbed/controllers
          - github.com/seedbed-dev/seedbed/hub
          - github.com/seedbed-dev/seedbed/spoke
        demo:
          files: ["${config-path}/cli/demo/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "the demo is built on devfleet"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/devfleet
        devfleet:
          files: ["${config-path}/devfleet/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "devfleet runs the seedbed program, and does not link its code"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
          - github.com/seedbed-dev/seedbed/devfleet
        e2e:
          files: ["${config-path}/e2e/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: "the suites use only the public API"}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/devfleet
          - github.com/seedbed-dev/seedbed/e2e
        pure:
          files: ["${config-path}/hub/scheduler/**", "${config-path}/internal/render/**", "${config-path}/spoke/lifecycle/**", "${config-path}/spoke/rollout/**"]
          deny: [{pkg: context, desc: "this package only decides, and makes no API calls"}]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/seedbed-dev/seedbed]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
