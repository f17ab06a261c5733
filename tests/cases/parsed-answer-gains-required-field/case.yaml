about: A stored answer is parsed by a model that now needs another field.
graph: audit
answers: {Scan: {ok: true, comment: ''}}
threads:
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
