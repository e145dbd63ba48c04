#!/usr/bin/env bash
# Uses the committed project as its users get it: from a git URL, from the tarball of `deno pack`,
# and as binaries. It needs deno, git, npm and flite on PATH, and scripts/install_test_models.sh.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
work="$(mktemp -d)"
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -rf "$work"' EXIT
allow=(--no-prompt --allow-read --allow-write --allow-net --allow-env --allow-run)

expect() {
  local wanted="$1" output
  shift
  output="$("$@" </dev/null)"
  [[ "$output" == *"$wanted"* ]] || { echo "$* did not print \"$wanted\": $output" >&2; exit 1; }
}

# Waits until a program in the background has written a line that matches, and prints the match.
await_line() {
  for _ in {1..600}; do grep -soE -m1 "$2" "$1" && return; sleep 0.1; done
  { echo "Nothing matches \"$2\" in:"; cat "$1"; } >&2
  exit 1
}

# Runs the demo, a team and a spoken turn, with a home of their own. The arguments start a program
# once its name is added to them.
use() (
  trap 'kill $(jobs -p) 2>/dev/null || true; wait' EXIT
  export HOME="$(mktemp -d "$work/home.XXXX")" MOLTY_MODELS="$root/.tools/models"
  export HF_ENDPOINT=http://127.0.0.1:1 DENO_DIR="$deno_dir"
  unset XDG_CONFIG_HOME
  expect "echo: Hello" "$@" molecule demo --backend mock
  expect "agent> Fixed" "$@" molecule demo

  "$@" molecule sim >"$HOME/sim" 2>&1 &
  url="$(await_line "$HOME/sim" 'MOLECULE_API_URL=.*')"
  key="$(await_line "$HOME/sim" 'MOLECULE_API_KEY=.*')"
  export "$url" "$key"
  mkdir -p "$HOME/.config"
  echo "agents: { helper: { backend: mock } }" >"$HOME/.config/molecule.yaml"
  "$@" molecule up --create >"$HOME/up" 2>&1 &
  await_line "$HOME/up" '[Cc]onnected' >/dev/null
  expect "echo: ping" "$@" molecule agent send helper ping --timeout 30s

  deno run -q --no-prompt -P=development --config "$root/deno.json" \
    "$root/scripts/spoken_turn.ts" "$@" molty
)
deno_dir="$(deno info --json | deno eval 'console.log((await new Response(Deno.stdin.readable).json()).denoDir)')"

echo "From a git URL"
git clone -q "file://$root" "$work/molkit"
cd "$work/molkit"
DENO_INSTALL_ROOT="$work/install root" deno task -q install
# Deno 2.9.10 hands these two to the jsr program 0.16, which cannot be installed where molkit is built.
npx -y deno@2.9.9 publish -q --dry-run
npx -y deno@2.9.9 pack -q --output "$work/molkit.tgz"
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
  for chunk in "$work"/dist/bundle/*; do basename "$chunk"; done | sort >"$work/chunks"
  grep -aoFf "$work/chunks" "$binary" | sort -u | diff "$work/chunks" -
  grep -aqF "Hello! Who is there?" "$binary"
done

echo "Installed, with the clone deleted"
cd "$work"
rm -rf molkit dist
use sh -c 'program="$0/$1"; shift; exec "$program" "$@"' "$work/install root/bin"
expect "molty 0." "$work/install root/bin/molty" version

echo "From the tarball"
mkdir packed
cd packed
npm install --silent --prefix . ../molkit.tgz
use deno run -q "${allow[@]}" node_modules/@molkit/molkit/main.js
cp "$root/examples/custom_backend.ts" .
expect "5 words" deno run -q "${allow[@]}" custom_backend.ts
echo "Packaging is sound"
