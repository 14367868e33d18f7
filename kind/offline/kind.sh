#!/bin/sh
# offline.sh installs this script as "kind". It makes the offline node image and config the defaults of "kind create cluster",
# so that commands which were written for stock kind work unchanged.
if [ "$1 ${2:-}" = "create cluster" ]; then
  shift 2
  set -- create cluster --image "$SEEDBED_KIND_NODE_IMAGE" --config "$SEEDBED_KIND_CONFIG" "$@"
fi
exec "$(dirname "$0")/../kind" "$@"
