#!/usr/bin/env bash
# Uses the committed project as its users get it: from a git URL, from the tarball of `deno pack`,
# and as binaries. It needs deno, git and npm on PATH.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
allow=(--no-prompt --allow-read --allow-write --allow-net --allow-env --allow-run)

expect() {
  local wanted="$1" output
  shift
  output="$("$@" </dev/null)"
  [[ "$output" == *"$wanted"* ]] || { echo "$* did not print \"$wanted\": $output" >&2; exit 1; }
}

echo "From a git URL"
git clone -q "file://$root" "$work/molkit"
cd "$work/molkit"
DENO_INSTALL_ROOT="$work/install root" deno task -q install
deno publish -q --dry-run
deno pack -q --output "$work/molkit.tgz"
mkdir "$work/linked"
cd "$work/linked"
echo '{ "links": ["../molkit"], "imports": { "@molkit/molkit": "jsr:@molkit/molkit" } }' >deno.json
cp ../molkit/examples/custom_backend.ts .
expect "5 words" deno run -q "${allow[@]}" custom_backend.ts

# With deno itself standing in for the runtime, everything is embedded but the result cannot run.
echo "As binaries"
cd "$work/molkit"
DENORT_BIN="$(deno eval 'console.log(Deno.execPath())')" deno task -q compile --out "$work/dist"
(cd "$work/dist" && sha256sum -c SHA256SUMS)
for binary in "$work"/dist/*/{molecule,molty}; do
  for chunk in "$work"/dist/bundle/*.js; do basename "$chunk"; done | sort >"$work/chunks"
  grep -aoFf "$work/chunks" "$binary" | sort -u | diff "$work/chunks" -
  grep -aqF "Hello! Who is there?" "$binary"
done

echo "Installed, with the clone deleted"
cd "$work"
rm -rf molkit dist
expect "echo: Hello" "$work/install root/bin/molecule" demo
expect "molty 0." "$work/install root/bin/molty" version

echo "From the tarball"
mkdir packed
cd packed
npm install --silent --prefix . ../molkit.tgz
expect "echo: Hello" deno run -q "${allow[@]}" node_modules/@molkit/molkit/main.js molecule demo
cp "$root/examples/custom_backend.ts" .
expect "5 words" deno run -q "${allow[@]}" custom_backend.ts
echo "Packaging is sound"
