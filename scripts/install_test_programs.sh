#!/usr/bin/env bash
# Installs into .tools/ the pinned agents that the tests drive, and the Node that they need.
set -euo pipefail
tools="$(cd "$(dirname "$0")/.." && pwd)/.tools"
mkdir -p "$tools"

[ -x "$tools/node/bin/node" ] || micromamba create -q -y -p "$tools/node" -c conda-forge nodejs=26 actionlint

PATH="$tools/node/bin:$PATH" npm install --prefix "$tools" --no-fund --no-audit --save-exact \
  @anthropic-ai/claude-code@2.1.361 \
  @agentclientprotocol/claude-agent-acp@0.119.2 \
  @modelcontextprotocol/inspector@2.19.0

# The agents that have a preset, and acpx for the benchmark. They take 1.4 GB.
PATH="$tools/node/bin:$PATH" npm install --prefix "$tools/acp" --no-fund --no-audit --save-exact \
  @agentclientprotocol/codex-acp@2.18.0 \
  @google/gemini-cli@0.72.0 \
  @qwen-code/qwen-code@0.35.1 \
  opencode-ai@1.19.6 \
  @github/copilot@1.0.102 \
  acpx@0.28.0
