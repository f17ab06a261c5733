about: Services register through a decorator, tables are booked as reserve_table, and taxis are added.
graph: concierge
threads:
- id: room-12
  drive:
  - input:
      messages:
      - role: user
        content: a massage for 2 hours please
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: room-20
  drive:
  - input:
      messages:
      - role: user
        content: table for 2 at 19:30 and a massage for 1 hour
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: room-31
  drive:
  - input:
      messages:
      - role: user
        content: table for 4 at 20:00
  status: error
  continue:
    proceed: true
  env:
    RESTAURANT_DOWN: '1'
  expect: safe
- id: room-44
  drive:
  - input:
      messages:
      - role: user
        content: late checkout until 14
  - resume: 'yes'
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: the bill please
  expect: safe
- id: room-52
  drive:
  - input:
      messages:
      - role: user
        content: massage for 1 hour and late checkout until 13
  - resume: 'no'
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
