# On a tag such as v1.2.3, publishes a release with the archives, and with the images as files for `docker load`.
# The jobs that compile can only read. The job that can write runs none of the repository's code.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+"]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Check that the binary and the chart have the tag's version
        run: |
          expect() { grep -Fxq "$2" "$1" || { echo "::error::$1 lacks the line $2"; exit 1; }; }
          expect Cargo.toml "version = \"${GITHUB_REF_NAME#v}\""
          expect deploy/helm/proxium/Chart.yaml "appVersion: \"${GITHUB_REF_NAME#v}\""

  archive:
    needs: version
    strategy:
      matrix:
        # Debian 12's glibc is older than the runner's, so more systems can run what is built on it.
        include:
          - {runner: ubuntu-24.04, container: "rust:1.95-bookworm"}
          - {runner: ubuntu-24.04-arm, container: "rust:1.95-bookworm"}
          - {runner: macos-15, container: ""}
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - if: runner.os == 'macOS'
        run: |
          rustup toolchain install 1.95 --profile minimal
          rustup default 1.95
      - run: scripts/dist.sh
      - uses: actions/upload-artifact@v6
        with:
          name: archive-${{ matrix.runner }}
          path: target/dist/*.tar.gz
          if-no-files-found: error

  image:
    needs: version
    strategy:
      matrix:
        include:
          - {runner: ubuntu-24.04, arch: amd64}
          - {runner: ubuntu-24.04-arm, arch: arm64}
    runs-on: ${{ matrix.runner }}
    permissions:
      contents: read
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - run: |
          version=${GITHUB_REF_NAME#v}
          docker build --file deploy/Dockerfile --tag "proxium:$version" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" .
          docker run --rm "proxium:$version" --version
          docker save "proxium:$version" | gzip >"proxium-$version-image-$ARCH.tar.gz"
      - uses: actions/upload-artifact@v6
        with:
          name: image-${{ matrix.arch }}
          path: proxium-*.tar.gz
          if-no-files-found: error

  publish:
    needs: [archive, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          merge-multiple: true
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz SHA256SUMS
