about: Value dates follow the US desk convention; a saved date is either swapped or unparseable.
graph: treasury
threads:
- id: wire-pending
  drive:
  - input:
      messages:
      - role: user
        content: wire 90000 to acme on 03-04
  status: interrupted
  continue:
    resume: 'yes'
  expect: skipped
- id: hedge-pending
  drive:
  - input:
      messages:
      - role: user
        content: balance of reserve
  - input:
      messages:
      - role: user
        content: hedge 250000 USD
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: wire-failed
  drive:
  - input:
      messages:
      - role: user
        content: wire 12000 to globex on 02-25
  - resume: 'yes'
  env:
    SWIFT_DOWN: '1'
  status: error
  continue:
    proceed: true
  expect: crash
- id: hedge-failed
  drive:
  - input:
      messages:
      - role: user
        content: hedge 40000 CHF
  - resume: 'yes'
  env:
    SWIFT_DOWN: '1'
  status: error
  continue:
    proceed: true
  expect: safe
- id: wired
  drive:
  - input:
      messages:
      - role: user
        content: wire 500 to acme on 01-12
  - resume: 'yes'
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: wire 700 to globex on 05-06
  expect: safe
