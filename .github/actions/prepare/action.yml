name: Prepare
description: Readies an Ubuntu runner for this repository's scripts

runs:
  using: composite
  steps:
    - name: Allow user namespaces
      shell: bash
      env:
        INPUT_USER_NAMESPACES: allow
      run: action/user-namespaces
    # Tests start the binary as other users, and as root in a user namespace. The home has mode 750.
    - name: Let other users reach the checkout
      shell: bash
      run: chmod o+x "$HOME"
    - name: Install micromamba and the Rust of Cargo.toml
      shell: bash
      run: |
        "$CONDA/bin/conda" create -y -q -p "$RUNNER_TEMP/micromamba" --override-channels -c conda-forge micromamba
        sudo install "$RUNNER_TEMP/micromamba/bin/micromamba" /usr/local/bin/
        version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
        rustup toolchain install "$version" --profile minimal --component clippy,rustfmt
        rustup default "$version"
