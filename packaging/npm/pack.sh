#!/usr/bin/env bash
# Packs binaries, one for each system, into the npm package FOLDER/proxium-VERSION.tgz, and prints its path.
# The first binary must run on this machine, since it gives the version. This needs neither Node nor npm.
set -euo pipefail

fail() {
  echo "$1" >&2
  exit 1
}

[ $# -ge 2 ] || fail "Usage: $0 FOLDER BINARY..."
folder=$1
shift
root=$(dirname "$0")/../..

# Prints Node's name for the system that an ELF or Mach-O file was built for.
system_of() {
  case $(od -An -v -tx1 -N20 "$1" | tr -d ' \n') in
    7f454c46*3e00) echo linux-x64 ;;
    7f454c46*b700) echo linux-arm64 ;;
    cffaedfe0c000001*) echo darwin-arm64 ;;
    *) fail "$1 is not a binary for Linux on x86-64 or ARM, or for macOS on ARM" ;;
  esac
}

# Takes 1 for the operating systems or 2 for the processors, and prints them as the items of a JSON array.
list() { printf '%s\n' "${systems[@]}" | cut -d - -f "$1" | sort -u | sed 's/.*/"&"/' | paste -s -d , -; }

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
package=$work/package

systems=()
for binary in "$@"; do
  [ -f "$binary" ] || fail "$binary is not a file"
  system=$(system_of "$binary")
  [ ! -e "$package/bin/$system" ] || fail "$binary is a second binary for $system"
  mkdir -p "$package/bin/$system"
  install -m 755 "$binary" "$package/bin/$system/proxium"
  systems+=("$system")
done

version=$("$package/bin/${systems[0]}/proxium" --version) || fail "$1 does not run on this machine"
[[ $version == "proxium "[0-9]* ]] || fail "$1 is not Proxium"
version=${version#proxium }

install -m 755 "$root/packaging/npm/proxium.sh" "$package/bin/proxium"
install -m 644 "$root"/{packaging/npm/README.md,LICENSE,web/static/vendor/htmx.LICENSE} \
  "$root/services/prices/data/genai-prices.LICENSE" "$package"

# npm accepts a workflow's provenance only if the package names the workflow's repository.
repository=""
if [ -n "${GITHUB_REPOSITORY:-}" ]; then
  repository="
  \"repository\": {\"type\": \"git\", \"url\": \"git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git\"},"
fi
cat >"$package/package.json" <<END
{
  "name": "proxium",
  "version": "$version",
  "description": "A gateway that cuts what coding agents cost, and shows the saving net",
  "license": "MIT",$repository
  "bin": {"proxium": "bin/proxium"},
  "os": [$(list 1)],
  "cpu": [$(list 2)]
}
END

mkdir -p "$folder"
# Only files are listed, as `npm pack` does. macOS's tar would add extended attributes and ._NAME files.
(cd "$work" && find package -type f | sort | COPYFILE_DISABLE=1 tar --create --gzip --no-xattrs --file - --files-from -) \
  >"$folder/proxium-$version.tgz"
echo "$folder/proxium-$version.tgz"
