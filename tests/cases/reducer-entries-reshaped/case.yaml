about: The entries of a list become records, and its reducer adds new ones to the
  old.
graph: reducer
threads:
- id: nothing-logged
  drive:
  - input:
      service: api
  continue:
    resume: 'yes'
  status: interrupted
  expect: safe
- id: holds-an-old-entry
  drive:
  - input:
      service: api
  - resume: 'yes'
  continue:
    resume: 'yes'
  status: interrupted
  expect: crash
