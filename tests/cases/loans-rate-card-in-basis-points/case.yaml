about: The rate card moves into Configuration, in basis points.
graph: loans
answers:
  credit check: 'yes'
threads:
- id: consent
  drive:
  - input:
      applicant: ben
      amount: 8000
      months: 36
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: ben-underwriting
  drive:
  - input:
      applicant: ben
      amount: 9000
      months: 24
  - resume: 'yes'
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: ana-offer
  drive:
  - input:
      applicant: ana
      amount: 15000
      months: 48
  - resume: 'yes'
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: funding-outage
  drive:
  - input:
      applicant: ben
      amount: 5000
      months: 24
  - resume: 'yes'
  - resume: 'yes'
  - resume: 'yes'
  status: error
  continue:
    proceed: true
  env:
    CORE_DOWN: '1'
  expect: safe
- id: second-loan
  drive:
  - input:
      applicant: ana
      amount: 22000
      months: 60
  - resume: 'yes'
  - resume: 'yes'
  status: idle
  continue:
    input:
      applicant: ana
      amount: 12000
      months: 24
  expect: safe
