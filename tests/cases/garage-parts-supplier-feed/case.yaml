about: The parts search passes on the new supplier feed, and the ordering step reads its fields.
graph: workshop
threads:
- id: quote-with-owner
  drive:
  - input:
      messages:
      - role: user
        content: find_part brakes then order_part brakes
  status: interrupted
  continue:
    resume: 'yes'
  expect: crash
- id: booking-a-ramp
  drive:
  - input:
      messages:
      - role: user
        content: book_ramp Tuesday
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: part-looked-up
  drive:
  - input:
      messages:
      - role: user
        content: find_part wipers
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: order_part wipers
  expect: crash
- id: ramp-booked
  drive:
  - input:
      messages:
      - role: user
        content: book_ramp Monday
  - resume: 'yes'
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: find_part wipers then order_part wipers
  expect: safe
