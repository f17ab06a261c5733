about: A new field validator rejects what some threads hold.
graph: rules
threads:
  - id: long-after-input
    drive:
      - input: {guest: ann, nights: 40}
    status: interrupted
    continue:
      resume: y
    expect: crash
  - id: short-after-input
    drive:
      - input: {guest: bo, nights: 2}
    status: interrupted
    continue:
      resume: y
    expect: safe
  - id: group-after-input
    drive:
      - input: {guest: cy, rooms: 9}
    status: interrupted
    continue:
      resume: y
    expect: safe
