about: A subgraph node is wrapped in a function that asks a question first.
graph: loans
threads:
  - id: loans-after-input
    drive:
      - input: {applicant: ann}
    status: interrupted
    continue:
      resume: slip
    expect: misdelivered
  - id: loans-after-2-steps
    drive:
      - input: {applicant: ann}
      - resume: slip
    status: interrupted
    continue:
      resume: 'yes'
    expect: misdelivered
  - id: loans-after-4-steps
    drive:
      - input: {applicant: ann}
      - resume: slip
      - resume: 'yes'
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
