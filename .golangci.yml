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
    # Imports run one way: cmd, then cli and e2e, then devfleet, hub and spoke, then
    # controllers, then internal, then manifests and apis.
    depguard:
      rules:
        wire:
          files: ["${config-path}/apis/**", "${config-path}/manifests/**"]
          list-mode: lax
          deny: &ours [{pkg: github.com/seedbed-dev/seedbed/, desc: imports run one way}]
          allow: [github.com/seedbed-dev/seedbed/apis]
        internal:
          files: ["${config-path}/internal/**", "${config-path}/controllers/**"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
        processes:
          files: ["${config-path}/hub/**", "${config-path}/spoke/**"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/controllers
          - github.com/seedbed-dev/seedbed/hub/gateway
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
        devfleet:
          files: ["${config-path}/devfleet/**"]
          list-mode: lax
          deny: *ours
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/devfleet
          - github.com/seedbed-dev/seedbed/internal
          - github.com/seedbed-dev/seedbed/manifests
        cli:
          files: ["${config-path}/cli/**"]
          list-mode: lax
          deny:
          - {pkg: github.com/seedbed-dev/seedbed/e2e, desc: imports run one way}
        e2e:
          files: ["${config-path}/e2e/**"]
          list-mode: lax
          deny: [{pkg: github.com/seedbed-dev/seedbed/, desc: the suites see only the public API}]
          allow:
          - github.com/seedbed-dev/seedbed/apis
          - github.com/seedbed-dev/seedbed/devfleet
          - github.com/seedbed-dev/seedbed/e2e

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/seedbed-dev/seedbed]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
