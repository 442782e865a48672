name: sandproof
description: Proves that an AI agent's sandbox, and the tools registered with it, keep their promises

inputs:
  command:
    description: gate, check, tools, lint, soak or merge
    default: gate
  config:
    description: The registry, if it is not sandproof.toml
    default: ""
  sandbox:
    description: A shipped adapter or an adapter file, if it is not the registry's
    default: ""
  profile:
    description: The promises that gate, as core, local or multi-tenant
    default: ""
  accept-gaps:
    description: The names of the gaps that may leave a promise partly unmeasured, separated by spaces or commas
    default: ""
  base:
    description: The commit that gate and lint compare the registry with; auto takes it from the event, none compares nothing
    default: auto
  fail-on-widening:
    description: true fails gate and lint if anything was widened since the base
    default: "false"
  args:
    description: Further arguments. Quotes and backslashes group words, and nothing is expanded
    default: ""
  runs:
    description: For merge, the folders of the runs, as one glob pattern on each line
    default: ""
  out:
    description: The folder for the reports
    default: sandproof-out
  artifact:
    description: Upload the reports under this name, which must differ between the jobs of a run
    default: ""
  working-directory:
    description: The folder that the command runs in, and that relative paths start at
    default: .
  binary:
    description: A sandproof that is already installed. Without it or an archive, the action builds its own source and caches the result
    default: ""
  archive:
    description: The URL of a release archive for the runner's system, to download in place of building
    default: ""
  archive-sha256:
    description: The SHA-256 that the archive must have
    default: ""
  install:
    description: true first installs the MCP servers that the registry's lock pins, and caches them
    default: "false"
  user-namespaces:
    description: allow lifts Ubuntu's restriction on them, on a runner that GitHub hosts; leave changes nothing
    default: allow
  token:
    description: Used only to fetch the base commit into a clone that lacks it
    default: ${{ github.token }}

outputs:
  verdict:
    description: passed, no-verdict, failed, not-measured or incomplete; none if the command left no record
    value: ${{ steps.run.outputs.verdict || 'none' }}
  exit-code:
    description: The exit code in the record; empty if there is none
    value: ${{ steps.run.outputs.exit-code }}
  out:
    description: The absolute path of the reports' folder
    value: ${{ steps.run.outputs.out }}
  base:
    description: The commit that the registry was compared with, if any
    value: ${{ steps.base.outputs.commit }}
  binary:
    description: The sandproof that ran, for later steps
    value: ${{ steps.locate.outputs.binary }}

# Inputs reach scripts only as variables. The runner signals a step's first process alone, hence `exec`.
runs:
  using: composite
  steps:
    - name: Find the base commit
      id: base
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_TOKEN: ${{ inputs.token }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_REQUEST_HEAD: ${{ github.event.pull_request.head.sha }}
        MERGE_GROUP_TARGET: ${{ github.event.merge_group.base_ref }}
        PUSH_BEFORE: ${{ github.event.before }}
      run: exec bash "$GITHUB_ACTION_PATH/action/base"

    - name: Locate sandproof
      id: locate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_BINARY: ${{ inputs.binary }}
        INPUT_ARCHIVE: ${{ inputs.archive }}
        INPUT_ARCHIVE_SHA256: ${{ inputs.archive-sha256 }}
      run: exec bash "$GITHUB_ACTION_PATH/action/locate"

    - name: Restore sandproof
      id: restore
      if: steps.locate.outputs.key != ''
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.locate.outputs.binary }}
        key: ${{ steps.locate.outputs.key }}

    - name: Build sandproof
      if: steps.locate.outputs.key != '' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        ROOT: ${{ steps.locate.outputs.root }}
      run: exec bash "$GITHUB_ACTION_PATH/action/build"

    # Before any tool runs, and whatever the verdict will be.
    - name: Cache sandproof
      if: steps.locate.outputs.key != '' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.locate.outputs.binary }}
        key: ${{ steps.locate.outputs.key }}

    - name: Locate the servers
      id: servers
      if: inputs.install != 'false'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_INSTALL: ${{ inputs.install }}
        INPUT_CONFIG: ${{ inputs.config }}
      run: exec bash "$GITHUB_ACTION_PATH/action/servers" locate

    - name: Restore the servers
      id: restore-servers
      if: steps.servers.outputs.key != ''
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.servers.outputs.folder }}
        key: ${{ steps.servers.outputs.key }}

    - name: Install the servers
      if: inputs.install != 'false'
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BINARY: ${{ steps.locate.outputs.binary }}
        INPUT_CONFIG: ${{ inputs.config }}
      run: exec bash "$GITHUB_ACTION_PATH/action/servers" install

    # Before any of them runs.
    - name: Cache the servers
      if: steps.servers.outputs.key != '' && steps.restore-servers.outputs.cache-hit != 'true'
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ steps.servers.outputs.folder }}
        key: ${{ steps.servers.outputs.key }}

    - name: Allow user namespaces
      if: inputs.command != 'lint' && inputs.command != 'merge'
      shell: bash
      env:
        INPUT_USER_NAMESPACES: ${{ inputs.user-namespaces }}
      run: exec bash "$GITHUB_ACTION_PATH/action/user-namespaces"

    - name: Run sandproof
      id: run
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        BINARY: ${{ steps.locate.outputs.binary }}
        BASE: ${{ steps.base.outputs.commit }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_PROFILE: ${{ inputs.profile }}
        INPUT_ACCEPT_GAPS: ${{ inputs.accept-gaps }}
        INPUT_FAIL_ON_WIDENING: ${{ inputs.fail-on-widening }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_RUNS: ${{ inputs.runs }}
        INPUT_OUT: ${{ inputs.out }}
      run: exec bash "$GITHUB_ACTION_PATH/action/run"

    - name: Refuse a success that has no verdict
      if: steps.run.outputs.verdict != 'passed' && steps.run.outputs.verdict != 'no-verdict'
      shell: bash
      run: |
        echo "::error title=sandproof::The command ended with no verdict, so nothing is proved."
        exit 1

    - name: Upload the reports
      if: always() && inputs.artifact != '' && steps.run.outputs.verdict != ''
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ inputs.artifact }}
        path: ${{ steps.run.outputs.out }}
        if-no-files-found: error
        overwrite: true
