#!/usr/bin/env bash
# Installs the pinned OpenClaw (about 650 MiB) into .tools/openclaw, for the test and the benchmark
# that drive a real gateway. Run install_test_programs.sh first: it provides the Node.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools/openclaw/home"

# Its install scripts look at ~/.openclaw, so they get a home that is not the developer's.
export PATH="$tools/node/bin:$PATH"
npm install --prefix "$tools/openclaw" --no-fund --no-audit --save-exact --ignore-scripts openclaw@2026.9.6
env -i PATH="$tools/node/bin:/usr/bin:/bin" HOME="$tools/openclaw/home" npm rebuild --prefix "$tools/openclaw"
