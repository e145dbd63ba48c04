name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { os: macos-15-intel, target: x86_64-apple-darwin }
          - { os: macos-15, target: aarch64-apple-darwin }
          - { os: windows-2025, target: x86_64-pc-windows-msvc }
          - { os: windows-11-arm, target: aarch64-pc-windows-msvc }
    runs-on: ${{ matrix.os }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v5
      - uses: denoland/setup-deno@v2
        with:
          deno-version: 2.9.10
      # The default shell on Windows finds the system's tar, which can write a zip.
      - run: deno task compile --target ${{ matrix.target }}
      - name: Run the demos away from the source
        shell: bash
        run: |
          cp -R "dist/$TARGET" "$RUNNER_TEMP/molkit"
          mv dist/bundle "$RUNNER_TEMP/moved-bundle"
          cd "$RUNNER_TEMP/molkit"
          test "$(./molty version)" = "molty ${GITHUB_REF_NAME#v}"
          ./molecule demo </dev/null
          ./molecule runtime smoke </dev/null
          ./molty demo </dev/null
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.target }}
          path: dist/molkit-*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v5
      - uses: denoland/setup-deno@v2
        with:
          # The version with which scripts/check_packaging.sh tries publishing.
          deno-version: 2.9.9
      - uses: actions/download-artifact@v6
        with:
          path: dist
          merge-multiple: true
      - run: sha256sum molkit-* > SHA256SUMS
        working-directory: dist
      - run: gh release create "$GITHUB_REF_NAME" dist/* --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
      - run: deno publish
