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
  rehearse:
    description: >-
      true also resumes copies of the threads on both versions. This runs the project's code in a
      sandbox, and never for a fork.
    default: "false"
  python:
    description: >-
      The project's interpreter, for a rehearsal. By default, that of its .venv. With `install`,
      the interpreter to build both environments on.
    default: ""
  base-python:
    description: The interpreter of base, if its libraries differ.
    default: ""
  install:
    description: true builds an environment for each side from its lock file, from wheels only.
    default: "false"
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

# No step up to the check has an `if`, since a skipped check passes. Names from the event reach the
# scripts only as variables, never as script text.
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
            --constraint "$GITHUB_ACTION_PATH/requirements-dev.txt" "${GITHUB_ACTION_PATH}[mongodb]"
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

    - name: Build both environments
      shell: bash
      env:
        PROJECT: ${{ inputs.path }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        OWN_PYTHON: ${{ inputs.python }}
        REHEARSE: ${{ inputs.rehearse }}
        INSTALL: ${{ inputs.install }}
        BASE: ${{ inputs.base }}
        TARGET: ${{ github.event.pull_request.stack.base.ref || github.event.pull_request.base.ref }}
        QUEUE: ${{ github.event.merge_group.base_ref }}
        HEAD: ${{ github.event.pull_request.head.sha || github.event.merge_group.head_sha }}
        HEAD_REPOSITORY: ${{ github.event.pull_request.head.repo.id }}
        BASE_REPOSITORY: ${{ github.event.pull_request.base.repo.id }}
        MERGED: ${{ github.event.pull_request.merged }}
      run: |
        shopt -s nocasematch # macOS has bash 3, which cannot lower a variable's case
        case "$REHEARSE $INSTALL" in
          "true true") ;;
          "true false" | "false false" | "false true") exit 0 ;;
          *)
            echo "::error title=lgcompat::The inputs 'rehearse' and 'install' are true or false."
            exit 2
            ;;
        esac
        if [ "$HEAD_REPOSITORY" != "$BASE_REPOSITORY" ]; then
          exit 0
        elif [ -n "$HEAD" ] && [ "$MERGED" != true ]; then
          sides=(--base "refs/remotes/origin/${TARGET:-${QUEUE#refs/heads/}}" --head "$HEAD")
        elif [ -n "$BASE" ]; then
          sides=(--base "$BASE" --head HEAD --no-merge)
        else
          exit 0 # the next step says why
        fi
        # Every step of an action is handed the caller's secrets, so this one drops them all.
        exec env -i PATH="$PATH" HOME="$HOME" \
          LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" \
          GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=safe.directory GIT_CONFIG_VALUE_0='*' \
          "$RUNNER_TEMP/lgcompat/bin/lgcompat" environments --into "$RUNNER_TEMP/lgcompat-sides" \
          --python "${OWN_PYTHON:-$PYTHON}" "${sides[@]}" -- "$PROJECT"

    - id: check
      name: Check live threads
      shell: bash
      env:
        PROJECT: ${{ inputs.path }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        BASE: ${{ inputs.base }}
        GRAPHS: ${{ inputs.graphs }}
        REHEARSE: ${{ inputs.rehearse }}
        INSTALL: ${{ inputs.install }}
        OWN_PYTHON: ${{ inputs.python }}
        BASE_PYTHON: ${{ inputs.base-python }}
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

        shopt -s nocasematch
        if [[ "$REHEARSE" = true ]] && [ "$HEAD_REPOSITORY" != "$BASE_REPOSITORY" ]; then
          echo "::notice title=lgcompat::A fork's code is never rehearsed, so the source alone decides."
        elif [[ "$REHEARSE" = true ]]; then
          if [[ "$INSTALL" = true ]]; then
            OWN_PYTHON="$RUNNER_TEMP/lgcompat-sides/head"
            BASE_PYTHON="$RUNNER_TEMP/lgcompat-sides/base"
          fi
          folder=$(mktemp -d "$RUNNER_TEMP/lgcompat-record.XXXXXXXX")
          options+=(--rehearse --record "$folder/rehearsal.json")
          if [ -n "$OWN_PYTHON" ]; then options+=(--python "$OWN_PYTHON"); fi
          if [ -n "$BASE_PYTHON" ]; then options+=(--base-python "$BASE_PYTHON"); fi
          echo "record=$folder/rehearsal.json" >>"$GITHUB_OUTPUT"
          echo "artifact=lgcompat-rehearsal-${folder##*.}" >>"$GITHUB_OUTPUT"
        fi

        while read -r graph; do
          if [ -n "$graph" ]; then options+=(--graph "$graph"); fi
        done <<<"$GRAPHS"

        # Both as in the steps above.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        n=${GIT_CONFIG_COUNT:-0}
        export "GIT_CONFIG_KEY_$n=safe.directory" "GIT_CONFIG_VALUE_$n=*" GIT_CONFIG_COUNT=$((n + 1))

        "$RUNNER_TEMP/lgcompat/bin/lgcompat" check --format github "${options[@]}" -- "$PROJECT"

    # For the App. It holds digests and outcomes, and no thread's id or value.
    - name: Keep the record of the rehearsal
      if: ${{ !cancelled() && steps.check.outputs.record }}
      continue-on-error: true
      uses: actions/upload-artifact@b7c566a772e6b6bfb58ed0dc250532a479d7789f # v6.0.0
      with:
        name: ${{ steps.check.outputs.artifact }}
        path: ${{ steps.check.outputs.record }}
        if-no-files-found: ignore
        retention-days: 7
