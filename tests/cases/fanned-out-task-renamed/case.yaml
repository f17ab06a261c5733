about: A task that is gathered as futures in a helper is renamed.
graph: press
threads:
  - id: tides-after-input
    drive:
      - input: {topic: tides}
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
  - id: tides-after-2-steps
    drive:
      - input: {topic: tides}
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: repeated
  - id: tides-after-3-steps
    drive:
      - input: {topic: tides}
      - resume: 'yes'
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: repeated
  - id: tides-after-6-steps
    drive:
      - input: {topic: tides}
      - resume: 'yes'
      - resume: 'yes'
      - resume: 'yes'
      - resume: 'yes'
      - input: {topic: reefs}
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
