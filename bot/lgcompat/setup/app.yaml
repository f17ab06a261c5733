# The GitHub App manifest (not an App Engine descriptor). `lgcompat setup` registers the App from
# it, adding the addresses of your server.
name: lgcompat
description: Blocks pull requests that would break live LangGraph threads.
public: false

default_permissions:
  checks: write # post the check run
  contents: read # read the graphs and the policy
  metadata: read # ask whether a commenter has write access
  pull_requests: write # answer /lgcompat commands
  issues: read # GitHub sends pull request comments only with this
  merge_queues: read # check merge queue entries
  actions: read # gate deploys, and read a workflow's rehearsal
  deployments: write # gate deploys: approve or reject it

default_events:
  - check_run
  - check_suite
  - deployment_protection_rule
  - issue_comment
  - merge_group
  - pull_request
  - push
  - workflow_run
