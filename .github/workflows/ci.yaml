name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash # with pipefail

jobs:
  test:
    runs-on: ubuntu-24.04
    # Debian, which packages Chromium. On Ubuntu, script/test would download it.
    container:
      image: python:${{ matrix.python }}-bookworm
      options: --init
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: git config --global --add safe.directory "$PWD"
      - run: script/test

  image:
    name: ${{ matrix.image }} on ${{ matrix.runner }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        image: [cpu, cuda, addon]
        exclude:
          - runner: ubuntu-24.04-arm # CTranslate2's Arm wheel has no CUDA
            image: cuda
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - if: matrix.image != 'addon'
        run: |
          docker build --tag wsbridge --target ${{ matrix.image }} .
          docker run --rm wsbridge demo | grep -i "/phrase .*kitchen lights"
      - if: matrix.image == 'addon'
        run: |
          docker build --tag wsbridge addon
          docker run --rm --entrypoint python wsbridge -m wsbridge demo | grep -i "/phrase .*kitchen lights"
      - name: Time zones and system certificates
        run: |
          docker run --rm --env TZ=US/Hawaii --entrypoint python wsbridge -c '
          import ssl, time
          assert time.strftime("%z") == "-1000"
          assert ssl.create_default_context().get_ca_certs()'
