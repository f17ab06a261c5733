about: A subgraph is compiled with checkpointer=True, which moves its saved state.
graph: loans
threads:
  - id: loans-after-input
    drive:
      - input: {applicant: ann}
    status: interrupted
    continue:
      resume: slip
    expect: lost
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
  - id: loans-after-5-steps
    drive:
      - input: {applicant: ann}
      - resume: slip
      - resume: 'yes'
      - resume: 'yes'
      - resume: 'yes'
    status: idle
    continue:
      input: {applicant: ann}
    expect: safe
