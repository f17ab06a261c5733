about: A new optional field is written early and used later, where older threads hold None.
graph: claims
threads:
  - id: big-after-input
    drive:
      - input: {claimant: ann, amount: 5000, note: urgent}
    status: interrupted
    continue:
      resume: roof
    expect: safe
  - id: big-after-3-steps
    drive:
      - input: {claimant: ann, amount: 5000, note: urgent}
      - resume: roof
      - resume: monday
    status: interrupted
    continue:
      resume: 'yes'
    expect: crash
  - id: small-after-2-steps
    drive:
      - input: {claimant: bob, amount: 20.5, channel: fax}
      - resume: vase
    status: interrupted
    continue:
      resume: friday
    expect: safe
  - id: small-after-3-steps
    drive:
      - input: {claimant: bob, amount: 20.5, channel: fax}
      - resume: vase
      - resume: friday
    status: interrupted
    continue:
      resume: DE2
    expect: crash
