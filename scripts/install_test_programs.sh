#!/usr/bin/env bash
# Installs into .tools/ the pinned agents that the tests drive, and the Node that they need.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools"

[ -x "$tools/node/bin/node" ] || micromamba create -q -y -p "$tools/node" -c conda-forge nodejs=24 actionlint

PATH="$tools/node/bin:$PATH" npm install --prefix "$tools" --no-fund --no-audit --save-exact \
  @anthropic-ai/claude-code@2.1.358 \
  @agentclientprotocol/claude-agent-acp@0.117.1 \
  @modelcontextprotocol/inspector@2.19.0
