name: gate
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # The base revision must be there.
          submodules: recursive
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: sudo apt-get update && sudo apt-get install -y valgrind
      - run: pip install -r requirements.txt
      # The checkout is the pull request merged into its base, so the first parent is that base.
      - run: thermosat gate suite.toml --baseline baseline.json --against HEAD^1 --summary gate.md
      - name: Show the findings
        if: ${{ !cancelled() && hashFiles('gate.md') != '' }}
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
      - name: Post them, which a fork's token may not
        if: ${{ !cancelled() && hashFiles('gate.md') != '' && !github.event.pull_request.head.repo.fork }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
        run: gh pr comment "$NUMBER" --body-file gate.md --edit-last --create-if-none
