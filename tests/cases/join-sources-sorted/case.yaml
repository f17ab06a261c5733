about: A builder class sorts the sources of its join.
graph: release
threads:
  - id: release-after-input
    drive:
      - input: {commit: c1, ticket: T-1}
    status: interrupted
    continue:
      answer: {Security: 'yes'}
    expect: skipped
  - id: release-after-input-too
    drive:
      - input: {commit: c2}
    status: interrupted
    continue:
      answer: {'off': 'yes'}
    expect: skipped
