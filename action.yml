name: leakcheck
description: Find data leaks and misleading scores in machine-learning code and tables.
branding:
  icon: droplet
  color: blue

inputs:
  paths:
    description: The files or folders to check, one a line.
    default: .
  args:
    description: More options for `leakcheck check`, separated by spaces.
    default: ""
  sarif-file:
    description: Also write the findings there, for code scanning.
    default: ""
  python-version:
    description: The Python that runs leakcheck. It should be able to parse your code.
    default: "3.13"

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false
    - name: Install leakcheck
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -m venv "$RUNNER_TEMP/leakcheck"
        "$RUNNER_TEMP/leakcheck/bin/pip" install --quiet "$GITHUB_ACTION_PATH"
    - name: Run leakcheck
      shell: bash
      env:
        PATHS: ${{ inputs.paths }}
        ARGS: ${{ inputs.args }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        read -ra args <<< "${ARGS//$'\n'/ }"
        paths=()
        while IFS= read -r path; do
          if [ -n "$path" ]; then paths+=("$path"); fi
        done <<< "$PATHS"
        check() { "$RUNNER_TEMP/leakcheck/bin/leakcheck" check ${args[@]+"${args[@]}"} "$@" -- "${paths[@]:-.}"; }
        status=0
        if [ -n "$SARIF_FILE" ]; then check --format sarif --output "$SARIF_FILE" || status=$?; fi
        check --format github
        exit "$status"
