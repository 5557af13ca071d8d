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

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # The guests boot Debian's kernels, and Ubuntu's apt knows no mirror for those.
      - run: sudo DEBIAN_MIRROR=http://deb.debian.org/debian .ci/run
