about: A tool's argument becomes a number while calls await approval.
graph: agent
threads:
- id: by-name
  drive:
  - input:
      messages:
      - role: user
        content: kill_query nightly
  continue:
    resume:
      decisions:
      - type: approve
  status: interrupted
  expect: skipped
- id: by-number
  drive:
  - input:
      messages:
      - role: user
        content: kill_query 17
  continue:
    resume:
      decisions:
      - type: approve
  status: interrupted
  expect: safe
