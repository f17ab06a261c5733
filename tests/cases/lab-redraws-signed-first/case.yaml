about: Redraws are put to the technician before releases, because the ward is waiting on them.
graph: lab
threads:
- id: signing-normal-release
  drive:
  - input:
      messages:
      - role: user
        content: lookup B22
  - input:
      messages:
      - role: user
        content: release B22
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: second-of-two-signatures
  drive:
  - input:
      messages:
      - role: user
        content: lookup B22
  - input:
      messages:
      - role: user
        content: release B22; redraw A17 haemolysed
  - resume: 'no'
  status: interrupted
  continue:
    resume: 'yes'
  expect: misdelivered
- id: with-pathologist
  drive:
  - input:
      messages:
      - role: user
        content: lookup A17
  - input:
      messages:
      - role: user
        content: release A17
  - resume: 'yes'
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: portal-failed
  env:
    PORTAL_DOWN: '1'
  drive:
  - input:
      messages:
      - role: user
        content: lookup B22
  - input:
      messages:
      - role: user
        content: release B22
  - resume: 'yes'
  status: error
  continue:
    proceed: true
  expect: safe
- id: looked-up-releases-next
  drive:
  - input:
      messages:
      - role: user
        content: lookup C35
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: release C35
  expect: safe
- id: redraw-done-looks-up-next
  drive:
  - input:
      messages:
      - role: user
        content: redraw C35 clotted
  - resume: 'yes'
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: lookup B22
  expect: safe
