name: lgcompat
description: Fails when a change would break live LangGraph threads.
branding:
  icon: shield
  color: purple

inputs:
  path:
    description: The project's directory in the checkout.
    default: .
  base:
    description: >-
      The branch, tag or commit that is live. Needed before a deploy. Pull requests and the merge
      queue use their target branch instead.
    default: ""
  graphs:
    description: The only graphs to read, as [ID=]FILE:NAME, one to a line.
    default: ""
  token:
    description: Fetches the history that a shallow checkout lacks.
    default: ${{ github.token }}

outputs:
  verdict:
    description: clear, blocked or unknown.
    value: ${{ steps.check.outputs.verdict }}
  title:
    description: The verdict in one line.
    value: ${{ steps.check.outputs.title }}
  findings:
    description: The number of findings.
    value: ${{ steps.check.outputs.findings }}
  blocking-threads:
    description: The number of threads that block the change.
    value: ${{ steps.check.outputs.blocking-threads }}

# No step has an `if`, since a skipped check passes. Names from the event reach the scripts only
# as variables, never as script text.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
      with:
        python-version: "3.13"
        update-environment: false

    - name: Install lgcompat
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        # That interpreter finds its library unaided only on GitHub's own machines. setup-python
        # would set this for the whole job, and change the job's `python` too.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        # -I: a venv.py or pip.py in the checkout must not be imported.
        venv="$RUNNER_TEMP/lgcompat"
        if [ ! -x "$venv/bin/lgcompat" ]; then
          "$PYTHON" -I -m venv "$venv"
          "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check \
            --constraint "$GITHUB_ACTION_PATH/requirements-dev.txt" "$GITHUB_ACTION_PATH"
        fi

    - name: Fetch both sides
      shell: bash
      env:
        PROJECT: ${{ inputs.path }}
        TOKEN: ${{ inputs.token }}
        HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
      run: |
        # A sparse checkout, or one of the target branch, may not hold the project yet.
        mkdir -p -- "$PROJECT"
        cd -- "$PROJECT"
        # In a container the checkout is another user's, and actions/checkout trusts it only for
        # its own step.
        git=(git -c 'safe.directory=*')
        if ! shallow=$("${git[@]}" rev-parse --is-shallow-repository); then
          echo "::error title=lgcompat::There is no checkout: run actions/checkout before this step, with git installed."
          exit 2
        fi
        # If the workflow checked out a fork, origin's branches and policy are the author's own.
        remote=origin
        if [ -n "$HEAD" ]; then remote="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"; fi
        # The empty value drops the header that actions/checkout may have left: GitHub refuses two.
        header="http.$GITHUB_SERVER_URL/.extraheader"
        basic=$(printf 'x-access-token:%s' "$TOKEN" | base64 | tr -d '\n')
        fetch() {
          GIT_CONFIG_COUNT=2 GIT_CONFIG_KEY_0="$header" GIT_CONFIG_VALUE_0="" \
            GIT_CONFIG_KEY_1="$header" GIT_CONFIG_VALUE_1="Authorization: basic $basic" \
            "${git[@]}" fetch --quiet --force --tags --no-recurse-submodules --no-auto-gc "$@" \
            "$remote" "+refs/heads/*:refs/remotes/origin/*" ${HEAD:+"$HEAD"}
        }
        if "${git[@]}" config --get-regexp '^remote\..*\.promisor$' >/dev/null; then
          # A sparse or filtered checkout lacks the content of files. History comes first, since
          # the server takes the commit of a shallow clone to be whole.
          if [ "$shallow" = true ]; then fetch --unshallow --filter=blob:none; fi
          fetch --refetch --no-filter
        elif [ "$shallow" = true ]; then
          fetch --unshallow
        else
          fetch
        fi

    - id: check
      name: Check live threads
      shell: bash
      env:
        PROJECT: ${{ inputs.path }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        BASE: ${{ inputs.base }}
        GRAPHS: ${{ inputs.graphs }}
        # The tip of the target, never the event's base commit: that one lags behind, and in a
        # merge queue it is the entry before this one.
        TARGET: ${{ github.event.pull_request.stack.base.ref || github.event.pull_request.base.ref }}
        QUEUE: ${{ github.event.merge_group.base_ref }}
        HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.id }}
        BASE_REPOSITORY: ${{ github.event.pull_request.base.repo.id }}
        MERGED: ${{ github.event.pull_request.merged }}
      run: |
        if [ -n "$HEAD" ] && [ "$MERGED" != true ]; then
          options=(--base "refs/remotes/origin/${TARGET:-${QUEUE#refs/heads/}}" --head "$HEAD")
        elif [ -n "$BASE" ]; then
          options=(--base "$BASE" --head HEAD --no-merge)
        elif [ "$MERGED" = true ]; then
          # Editing its description starts the workflow, and its head would look like a rollback.
          echo "::notice title=lgcompat::This pull request has merged, so there is nothing to gate."
          exit 0
        else
          # Comparing the default branch with itself would pass every deploy.
          echo "::error title=lgcompat::Set the input 'base' to the tag or commit that is live."
          exit 2
        fi

        # Thread counts can reveal values, so a fork waits for a person with write access, as only
        # they can re-run a job.
        if [ "$HEAD_REPOSITORY" != "$BASE_REPOSITORY" ] &&
          [[ "$GITHUB_RUN_ATTEMPT" = 1 || "$GITHUB_TRIGGERING_ACTOR" = *"[bot]" ]]; then
          options+=(--withheld "This pull request comes from a fork, so no deployment was asked: a maintainer can review it and re-run this job.")
        fi

        while read -r graph; do
          if [ -n "$graph" ]; then options+=(--graph "$graph"); fi
        done <<<"$GRAPHS"

        # Both as in the steps above.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        n=${GIT_CONFIG_COUNT:-0}
        export "GIT_CONFIG_KEY_$n=safe.directory" "GIT_CONFIG_VALUE_$n=*" GIT_CONFIG_COUNT=$((n + 1))

        "$RUNNER_TEMP/lgcompat/bin/lgcompat" check --format github "${options[@]}" -- "$PROJECT"
