about: A node is renamed behind the breakpoints of a subgraph from a factory.
graph: onboard
threads:
  - id: onboard-after-input
    drive:
      - input: {person: p, courses: [gdpr, fire]}
    status: interrupted
    continue:
      proceed: true
    expect: stuck
  - id: onboard-after-2-steps
    drive:
      - input: {person: p, courses: [gdpr, fire]}
      - proceed: true
    status: interrupted
    continue:
      proceed: true
    expect: safe
  - id: onboard-after-6-steps
    drive:
      - input: {person: p, courses: [gdpr, fire]}
      - proceed: true
      - proceed: true
      - answer: {Enrol in gdpr: y}
      - answer: {Passed gdpr: y}
      - answer: {Enrol in fire: y}
    status: interrupted
    continue:
      answer: {Passed fire: y}
    expect: safe
