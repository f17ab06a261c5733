about: The node where two branches meet gets a new name, and the old one is kept beside it.
graph: audits
threads:
  - id: before-the-fork
    drive:
      - input: {host: db}
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
  - id: one-branch-finished
    drive:
      - input: {host: db}
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: rerouted
