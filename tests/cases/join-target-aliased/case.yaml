about: A join leads to a new name, and the old node is kept beside it.
graph: audits
threads:
  - id: before-the-fork
    drive:
      - input: {host: db}
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
  - id: one-branch-arrived
    drive:
      - input: {host: db}
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: skipped
