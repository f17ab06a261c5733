about: A router looks a stored value up in a table that no longer has it.
graph: support
threads:
  - id: free-after-input
    drive:
      - input: {text: a}
    status: interrupted
    continue:
      resume: p
    expect: safe
  - id: free-after-5-steps
    drive:
      - input: {text: a}
      - resume: p
      - resume: 'no'
      - resume: n
      - resume: r
    status: interrupted
    continue:
      resume: n
    expect: safe
  - id: pro-after-input
    drive:
      - input: {text: a, tier: pro}
    status: interrupted
    continue:
      resume: p
    expect: crash
