about: A node asks once for each member of an enum, which gains one in the middle.
graph: inbox
threads:
  - id: inbox-after-4-steps
    drive:
      - input: {topic: x}
      - resume: ann
      - resume: a@b
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: misdelivered
  - id: inbox-after-5-steps
    drive:
      - input: {topic: x}
      - resume: ann
      - resume: a@b
      - resume: 'yes'
      - resume: 'yes'
    status: interrupted
    continue:
      resume: now
    expect: safe
