about: The cursor advances when a host is patched, so the health check only records
  health.
graph: patching
threads:
- id: at-board
  drive:
  - input:
      advisory: ADV-31
      selector: web
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: first-check
  drive:
  - input:
      advisory: ADV-31
      selector: web
  - resume: 'yes'
  status: interrupted
  continue:
    resume: 'yes'
  expect: repeated
- id: last-check
  drive:
  - input:
      advisory: ADV-32
      selector: db
  - resume: 'yes'
  - resume: 'yes'
  status: interrupted
  continue:
    resume: 'yes'
  expect: repeated
- id: mirror-down
  drive:
  - input:
      advisory: ADV-32
      selector: db
  - resume: 'yes'
  status: error
  continue:
    proceed: true
  env:
    MIRROR_DOWN: '1'
  expect: safe
- id: declined
  drive:
  - input:
      advisory: ADV-31
      selector: web
  - resume: 'no'
  status: idle
  continue:
    input:
      advisory: ADV-32
      selector: db
  expect: safe
