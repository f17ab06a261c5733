about: A reducer goes from dicts to lists while one Send's dict waits to be committed.
graph: hiring
threads:
  - id: hiring-after-input
    drive:
      - input: {candidate: cy, panel: [ann, bob]}
    status: interrupted
    continue:
      answer: {ann: '4'}
    expect: safe
  - id: hiring-after-2-steps
    drive:
      - input: {candidate: cy, panel: [ann, bob]}
      - answer: {ann: '4'}
    status: interrupted
    continue:
      answer: {bob: '5'}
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
