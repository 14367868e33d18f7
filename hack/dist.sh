#!/usr/bin/env bash
# Builds a release's binaries and charts into dist/. Both default to the image REPOSITORY:VERSION.
set -euo pipefail
: "${VERSION:?}" "${REPOSITORY:?}" "${LDFLAGS:?}"
read -ra platforms <<<"${PLATFORMS:-linux/amd64 linux/arm64 darwin/amd64 darwin/arm64}"

# The binaries embed the charts, so both are built from a copy that names the repository.
dist=$PWD/dist
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
rm -rf "$dist" && mkdir "$dist"
git archive HEAD | tar -x -C "$work"
cd "$work"

for chart in manifests/charts/*; do
  sed -e '/# Nothing is published yet/d' -e "s|^  repository: .*|  repository: $REPOSITORY|" "$chart/values.yaml" >values.yaml
  mv values.yaml "$chart/values.yaml"
  helm package "$chart" --version "${VERSION#v}" --app-version "$VERSION" --destination "$dist"
done
for platform in "${platforms[@]}"; do
  GOOS=${platform%/*} GOARCH=${platform#*/} go build -ldflags "$LDFLAGS" -o "$dist/seedbed-${platform/\//-}" ./cmd/seedbed
done
cd "$dist"
shasum -a 256 -- * >"$work/sums" && mv "$work/sums" SHA256SUMS
