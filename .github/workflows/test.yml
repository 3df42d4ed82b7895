name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        job:
          - { python: "3.11", command: scripts/test }
          - { python: "3.13", command: scripts/check-install --git --qt pyside6 }
        include:
          - { os: ubuntu-latest, job: { python: "3.11", command: scripts/check-install --lowest } }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.job.python }}
      - if: runner.os == 'Windows' # its runners have no OpenGL
        uses: pyvista/setup-headless-display-action@v3
      - run: python ${{ matrix.job.command }}
