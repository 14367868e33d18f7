# A tag such as v0.2.0 publishes the image for amd64 and arm64, both charts, and the binaries.
# It needs the repository variable REGISTRY, an OCI path such as "registry.example/seedbed",
# and the secrets REGISTRY_USERNAME and REGISTRY_PASSWORD.
name: release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: write

env:
  VERSION: ${{ github.ref_name }}
  REGISTRY: ${{ vars.REGISTRY }}

jobs:
  release:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
    - uses: azure/setup-helm@v4
    - uses: docker/setup-buildx-action@v3

    - name: Build the binaries and the charts
      run: make dist VERSION="$VERSION" REPOSITORY="$REGISTRY/seedbed"

    - name: Log in to the registry
      env:
        USERNAME: ${{ secrets.REGISTRY_USERNAME }}
        PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}
      run: |
        docker login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"
        helm registry login "${REGISTRY%%/*}" --username "$USERNAME" --password-stdin <<<"$PASSWORD"

    - name: Push the image
      run: |
        for arch in amd64 arm64; do make image-binary VERSION="$VERSION" ARCH="$arch"; done
        docker buildx build --platform linux/amd64,linux/arm64 --file Dockerfile --tag "$REGISTRY/seedbed:$VERSION" --push bin/image

    - name: Push the charts
      run: for chart in dist/*.tgz; do helm push "$chart" "oci://$REGISTRY/charts"; done

    - name: Create the release
      env:
        GH_TOKEN: ${{ github.token }}
      run: gh release create "$VERSION" dist/* --verify-tag --generate-notes
