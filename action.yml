# docs/ci.md describes this action, and thermosat/github_action.py holds its logic.
# Inputs reach the scripts only through `env`, so that no shell ever interprets them.
name: thermosat gate
description: Fail a change that makes an encoding wrong or slower, and say where.

inputs:
  suite:
    description: A suite file, a puzzle file, or the name of a suite that ships with thermosat.
    default: ci
  against:
    description: The git revision to compare with. By default, the one that the change started from.
  baseline:
    description: A file of recorded formula sizes and solver counters to check as well.
  threshold:
    description: The growth in cost, in percent, that fails the gate.
  warn-threshold:
    description: The growth in cost, in percent, that gets a warning.
  fail-on:
    description: Which outcomes fail the job (fail, inconclusive or never).
  measure:
    description: What to measure (auto, instructions or time).
  build:
    description: A shell command to run in the copy of each revision, such as make.
  cache:
    description: A results file in which to keep runs for later jobs.
  requirements:
    description: A pip requirements file to install together with thermosat.
  working-directory:
    description: The folder in which to run. Other paths are relative to it.
    default: .
  comment:
    description: Whether to keep a comment on the pull request up to date (true or false).
    default: "true"
  comment-key:
    description: Text that gives each job of a matrix a comment of its own.
  token:
    description: The token with which to comment.
    default: ${{ github.token }}

outputs:
  outcome:
    description: One of passed, failed, inconclusive, nothing comparable, or error.
    value: ${{ steps.gate.outputs.outcome }}

runs:
  using: composite
  steps:
    - name: Install valgrind
      if: runner.os == 'Linux' && inputs.measure != 'time'
      shell: bash
      run: |
        if ! command -v valgrind && command -v apt-get; then
          sudo=$([ "$(id -u)" = 0 ] || echo sudo)
          $sudo apt-get update -qq
          $sudo apt-get install -y -qq --no-install-recommends valgrind
        fi

    - name: Install thermosat
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_REQUIREMENTS: ${{ inputs.requirements }}
      run: python -m pip install --quiet "$GITHUB_ACTION_PATH" ${INPUT_REQUIREMENTS:+"--requirement=$INPUT_REQUIREMENTS"}

    - name: Run the gate
      id: gate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_SUITE: ${{ inputs.suite }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        INPUT_WARN_THRESHOLD: ${{ inputs.warn-threshold }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_MEASURE: ${{ inputs.measure }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_COMMENT_KEY: ${{ inputs.comment-key }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: python -P -m thermosat.github_action
