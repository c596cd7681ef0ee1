name: tilegate
description: Judge a change to TileLang's SM120 block-scaled GEMM lowering, with no GPU. The head's code is executed.

inputs:
  base:
    description: TileLang before the change. A version, wheel, package folder, interpreter, checkout or GIT_URL@REF.
    default: ""
  head:
    description: TileLang after the change, in the same forms.
    default: ""
  cases:
    description: Globs over case ids, or kernel files, one a line. The whole matrix by default.
    default: ""
  passes:
    description: stock or patched.
    default: stock
  runner:
    description: cpu, gpu or none.
    default: cpu
  waivers:
    description: A TOML file of accepted regressions.
    default: ""
  shard:
    description: I/N, to judge one share of the cases.
    default: ""
  merge:
    description: A folder with the shards' artifacts. They are joined, and nothing is judged.
    default: ""
  build:
    description: Whether a checkout whose C++ differs from every build at hand is built (true) or refused (false).
    default: "true"
  cache:
    description: Whether to keep tilegate's and ccache's folders in GitHub's cache.
    default: "true"
  artifact:
    description: The name under which the reports are uploaded. Each shard needs its own.
    default: tilegate
  python-version:
    description: The Python that runs tilegate and TileLang.
    default: "3.11"

outputs:
  status:
    description: 0 nothing wrong; 1 regressions; 2 wrong usage or environment; 3 only incomplete.
    value: ${{ steps.gate.outputs.status }}
  reports:
    description: The folder that holds report.json, report.xml, report.md and report.html.
    value: ${{ runner.temp }}/tilegate-reports

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install tilegate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # TileLang imports torch. Its CPU build is enough for every runner, and gigabytes smaller.
      run: |
        "$PYTHON" -m venv --clear "$RUNNER_TEMP/tilegate"
        "$RUNNER_TEMP/tilegate/bin/pip" install --quiet torch --index-url https://download.pytorch.org/whl/cpu
        "$RUNNER_TEMP/tilegate/bin/pip" install --quiet "$GITHUB_ACTION_PATH"

    - id: restore
      if: inputs.cache == 'true' && inputs.merge == ''
      uses: actions/cache/restore@v4
      with:
        path: |
          ~/.cache/tilegate
          ~/.cache/ccache
        key: tilegate-${{ runner.arch }}-${{ inputs.artifact }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: |
          tilegate-${{ runner.arch }}-${{ inputs.artifact }}-
          tilegate-${{ runner.arch }}-

    - id: gate
      name: Run the gate
      shell: bash
      # Inputs travel in the environment, so that none is ever read as shell code.
      env:
        BASE: ${{ inputs.base }}
        HEAD: ${{ inputs.head }}
        CASES: ${{ inputs.cases }}
        PASSES: ${{ inputs.passes }}
        RUNNER: ${{ inputs.runner }}
        WAIVERS: ${{ inputs.waivers }}
        SHARD: ${{ inputs.shard }}
        MERGE: ${{ inputs.merge }}
        BUILD: ${{ inputs.build }}
      run: |
        reports="$RUNNER_TEMP/tilegate-reports"
        rm -rf "$reports"
        options=(--json "$reports/report.json" --junit "$reports/report.xml")
        options+=(--markdown "$reports/report.md" --html "$reports/report.html")
        if [[ -n "$MERGE" ]]; then
          command=merge
          mapfile -d '' targets < <(find "$MERGE" -name report.json -print0)
        else
          command=gate
          mapfile -t targets < <(sed -E 's/^\s+|\s+$//g; /^$/d' <<< "$CASES")
          options+=("--base=$BASE" "--head=$HEAD" "--passes=$PASSES" "--runner=$RUNNER")
          if [[ -n "$WAIVERS" ]]; then options+=("--waivers=$WAIVERS"); fi
          if [[ -n "$SHARD" ]]; then options+=("--shard=$SHARD"); fi
          if [[ "$BUILD" != true ]]; then options+=(--no-build); fi
        fi
        status=0
        "$RUNNER_TEMP/tilegate/bin/tilegate" "$command" "${options[@]}" -- "${targets[@]}" || status=$?
        if [[ -f "$reports/report.md" ]]; then
          cat "$reports/report.md" >> "$GITHUB_STEP_SUMMARY"
        else
          echo "tilegate ended with status $status and no verdict. The log says why." >> "$GITHUB_STEP_SUMMARY"
        fi
        echo "status=$status" >> "$GITHUB_OUTPUT"
        exit "$status"

    # Also after a failure or a cancellation, so that the next run resumes.
    - if: always() && steps.restore.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: |
          ~/.cache/tilegate
          ~/.cache/ccache
        key: ${{ steps.restore.outputs.cache-primary-key }}

    - if: always()
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.artifact }}
        path: ${{ runner.temp }}/tilegate-reports
        if-no-files-found: ignore
        overwrite: true
