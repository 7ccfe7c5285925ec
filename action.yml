name: Upriver check
description: Says what a pull request would do to the data downstream, in one comment and in the job's summary.
inputs:
  url:
    description: The collector.
    required: true
  token:
    description: A token of the collector with the read role.
  args:
    description: The arguments of `upriver check`. They are quoted as in a shell, but nothing in them is expanded.
  changed:
    description: Git pathspecs, such as `*.sql`. The files among them that the pull request changes are checked.
  working-directory:
    description: The folder that `args` and `changed` are relative to.
    default: "."
  name:
    description: Gives this check a comment of its own, where one job runs several or has a matrix.
  github-token:
    description: Writes the comment. If it is empty, there is only the summary.
    default: ${{ github.token }}
outputs:
  verdict:
    description: "`safe`, `changes`, `breaks` or `unknown`."
    value: ${{ steps.check.outputs.verdict }}
runs:
  using: composite
  steps:
    - uses: astral-sh/setup-uv@v6
      with:
        enable-cache: false
    - id: install
      shell: bash
      # Not in the checkout, whose uv.toml could say where packages come from.
      working-directory: ${{ github.action_path }}
      env:
        # The only hook builds the web page, which the check does not need.
        HATCH_BUILD_NO_HOOKS: "true"
      run: |
        uv venv --quiet --clear "$RUNNER_TEMP/upriver"
        uv pip install --quiet --python "$RUNNER_TEMP/upriver" .
    - id: check
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        UPRIVER_URL: ${{ inputs.url }}
        UPRIVER_TOKEN: ${{ inputs.token }}
        CHECK_ARGS: ${{ inputs.args }}
        CHECK_CHANGED: ${{ inputs.changed }}
      run: |
        "$RUNNER_TEMP/upriver/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action/check.py"
    # A step of its own, so that GitHub's token is in no process while the pull request's code runs.
    - id: comment
      if: ${{ !cancelled() && steps.check.outputs.report && inputs.github-token && github.event.pull_request }}
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.github-token }}
        CHECK_NAME: ${{ inputs.name }}
        CHECK_REPORT: ${{ steps.check.outputs.report }}
      run: |
        "$RUNNER_TEMP/upriver/bin/python" -I "$GITHUB_ACTION_PATH/scripts/action/comment.py"
