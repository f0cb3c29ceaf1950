# This workflow has been checked with actionlint, but has not yet been run.
name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    container: debian:12 # The linters' versions, and so their verdicts, are this release's.
    timeout-minutes: 45
    steps:
      - run: apt-get update && apt-get install -y bzip2 ca-certificates curl git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory "$PWD" && .ci/run

  msvc:
    runs-on: windows-2022
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v4
      - uses: ilammy/msvc-dev-cmd@v1
      - run: pip install --target wheels "nvidia-cuda-runtime==13.*" "nvidia-cuda-crt==13.*"
      - name: Compile the headers in both modes
        shell: cmd
        run: |
          set CL=/nologo /std:c++17 /permissive- /EHsc /bigobj /W3 /Iinclude /Iwheels\nvidia\cu13\include
          cl /Od tests\compat\instantiate.cpp || exit /b 1
          cl /O2 /DGLCUDA_SEPARATE_COMPILATION tests\compat\instantiate.cpp cmake\compiled\*.cpp
