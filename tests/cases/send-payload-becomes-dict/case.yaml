about: The payload of a Send goes from a model to a dict.
graph: audit
answers: {Scan: {ok: true}}
threads:
  - id: audit-after-input
    drive:
      - input: {hosts: [web, db]}
    status: interrupted
    continue:
      resume: {ok: true}
    expect: crash
  - id: audit-after-2-steps
    drive:
      - input: {hosts: [web, db]}
      - resume: {ok: true}
    status: interrupted
    continue:
      resume: night
    expect: crash
  - id: audit-after-3-steps
    drive:
      - input: {hosts: [web, db]}
      - resume: {ok: true}
      - resume: night
    status: interrupted
    continue:
      proceed: true
    expect: safe
  - id: audit-after-4-steps
    drive:
      - input: {hosts: [web, db]}
      - resume: {ok: true}
      - resume: night
      - proceed: true
    status: idle
    continue:
      input: {hosts: [web]}
    expect: safe
