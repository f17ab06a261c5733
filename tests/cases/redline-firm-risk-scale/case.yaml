about: The playbook adopts the firm-wide ten-point risk scale and gains an indemnity rule.
graph: redline
threads:
- id: serious-with-associate
  drive:
  - input:
      matter: M-11
      text: 'Notices go by email.


        Liability is unlimited.


        Payment is due in 90 days.'
  status: interrupted
  continue:
    resume: 'yes'
  expect: skipped
- id: minor-with-associate
  drive:
  - input:
      matter: M-12
      text: 'Notices go by email.


        This agreement renews automatically.'
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: with-partner
  drive:
  - input:
      matter: M-13
      text: 'Liability is unlimited.


        Notices go by email.'
  - resume: 'yes'
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: save-failed
  drive:
  - input:
      matter: M-14
      text: 'Payment is due in 90 days.


        Notices go by email.


        This agreement renews automatically.'
  - resume: 'yes'
  status: error
  continue:
    proceed: true
  env:
    DMS_DOWN: '1'
  expect: safe
- id: serious-last-clause
  drive:
  - input:
      matter: M-16
      text: 'This agreement renews automatically.


        Notices go by email.


        Liability is unlimited.'
  status: interrupted
  continue:
    resume: 'yes'
  expect: skipped
