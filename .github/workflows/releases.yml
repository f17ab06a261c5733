name: Releases

on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: releases

jobs:
  # This job runs code that was published hours ago, so it has no token that can write.
  try:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    outputs:
      patch: ${{ steps.patch.outputs.patch }}
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          persist-credentials: false
      - uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
        with:
          python-version: "3.11"
      - name: Try the new releases, and fail on a new boundary
        run: make releases
      - name: Test the longer table
        id: patch
        if: ${{ !cancelled() }}
        run: |
          if ! git diff --quiet; then
            make docs
            .ci/run
            echo "patch=$(git diff | base64 -w0)" >> "$GITHUB_OUTPUT"
          fi

  propose:
    needs: try
    if: ${{ !cancelled() && needs.try.outputs.patch != '' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: write
      pull-requests: write
    env:
      GH_TOKEN: ${{ github.token }}
      PATCH: ${{ needs.try.outputs.patch }}
    steps:
      - uses: actions/checkout@fbc6f3992d24b796d5a048ff273f7fcc4a7b6c09 # v5.1.0
        with:
          persist-credentials: false
      - name: Open a pull request
        run: |
          base64 -d <<< "$PATCH" | git apply --include=requirements-dev.txt \
            --include=docs/upgrading.md --include=rules/lgcompat_rules/upgrades/tested.py
          git -c user.name='github-actions[bot]' \
            -c user.email='41898282+github-actions[bot]@users.noreply.github.com' \
            commit --all --message 'Extend the table of releases' \
            --message 'Threads ended alike on both sides of each new step.'
          gh auth setup-git
          git push --force origin HEAD:refs/heads/releases
          if [ "$(gh pr list --head releases --json number --jq length)" = 0 ]; then
            gh pr create --head releases --title 'Extend the table of releases' \
              --body 'Threads ended alike on both sides of each new step, and the tests pass.'
          fi
