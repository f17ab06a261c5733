about: Two subgraphs from one factory, called in a loop with the same input, swap places.
graph: hiring
threads:
  - id: hiring-after-3-steps
    drive:
      - input: {candidate: cy, panel: [ann, bob]}
      - answer: {ann: '4'}
      - answer: {bob: '5'}
    status: interrupted
    continue:
      answer: {Consent: 'yes'}
    expect: crash
  - id: hiring-after-4-steps
    drive:
      - input: {candidate: cy, panel: [ann, bob]}
      - answer: {ann: '4'}
      - answer: {bob: '5'}
      - answer: {Consent: 'yes'}
    status: interrupted
    continue:
      answer: {Result: ok}
    expect: crash
  - id: hiring-after-7-steps
    drive:
      - input: {candidate: cy, panel: [ann, bob]}
      - answer: {ann: '4'}
      - answer: {bob: '5'}
      - answer: {Consent: 'yes'}
      - answer: {Result: ok}
      - answer: {Consent: 'yes'}
      - answer: {Result: ok}
    status: interrupted
    continue:
      answer: {Salary: '10'}
    expect: safe
