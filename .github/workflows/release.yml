# On a tag such as v1.2.3, publishes a release with the archives, and with the images as files for `docker load`.
# It then publishes the npm package.
# The jobs that compile or pack can only read. The jobs that can write run none of the repository's code.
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
          path: target/packages/*.tar.gz
          if-no-files-found: error

  # One package holds every system's binary.
  npm:
    needs: archive
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          pattern: archive-*
          merge-multiple: true
          path: target/archives
      - run: |
          for archive in target/archives/*.tar.gz; do tar --extract --file "$archive" --directory target/archives; done
          packaging/npm/pack.sh target/packages target/archives/*-{x86_64-unknown-linux-gnu,aarch64-unknown-linux-gnu,aarch64-apple-darwin}/proxium
          npx --yes --offline --package ./target/packages/proxium-*.tgz proxium --version
      - uses: actions/upload-artifact@v6
        with:
          name: npm
          path: target/packages/*.tgz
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
    needs: [archive, npm, image]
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
          sha256sum -- *.tar.gz *.tgz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*.tar.gz ./*.tgz SHA256SUMS

  # npm trusts this workflow once it is named in the package's settings. Until then, it takes the secret NPM_TOKEN.
  publish-npm:
    needs: publish
    runs-on: ubuntu-24.04
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v6
        with:
          node-version: 24
      - uses: actions/download-artifact@v7
        with:
          name: npm
      - env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry=$(npm config get registry)
          if [ -n "$NPM_TOKEN" ]; then npm config set "${registry#*:}:_authToken" "$NPM_TOKEN"; fi
          npm publish --ignore-scripts "./proxium-${GITHUB_REF_NAME#v}.tgz"
