about: Requests are de-duplicated and claimed in alphabetical order.
graph: pharmacy
answers:
  pickup or: pickup
threads:
- id: awaiting-prescriber
  drive:
  - input:
      patient: ida
      drugs:
      - codeine
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: at-final-check
  drive:
  - input:
      patient: jon
      drugs:
      - statin
      - insulin
  status: interrupted
  continue:
    resume: 'yes'
  expect: misdelivered
- id: robot-jammed
  drive:
  - input:
      patient: kay
      drugs:
      - statin
      - insulin
  - answer:
      Pharmacist: 'yes'
  env:
    ROBOT_JAM: insulin
  status: error
  continue:
    proceed: true
  expect: misdelivered
- id: choosing-pickup
  drive:
  - input:
      patient: lou
      drugs:
      - statin
  - resume: 'yes'
  status: interrupted
  continue:
    resume: delivery
  expect: safe
- id: next-refill
  drive:
  - input:
      patient: max
      drugs:
      - statin
  - resume: 'yes'
  - resume: pickup
  status: idle
  continue:
    input:
      patient: max
      drugs:
      - statin
  expect: safe
