on: pull_request
permissions: { contents: read, pull-requests: write }
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with: { submodules: true }
      - uses: actions/setup-python@v6
        with: { python-version: "3.13" }
      - uses: ./vendor/thermosat # A git submodule that holds thermosat.
        with: { suite: suite.toml, requirements: requirements.txt }
