about: The booking tool's argument is renamed, with a validator that takes the old name, and gains an option.
graph: studio
answers:
  action_requests:
    decisions:
    - type: approve
threads:
- id: booking-awaiting-manager
  drive:
  - input:
      messages:
      - role: user
        content: free_rooms Friday then book_room live Friday 3
  status: interrupted
  continue:
    resume:
      decisions:
      - type: approve
  expect: safe
- id: cancellation-awaiting-manager
  drive:
  - input:
      messages:
      - role: user
        content: cancel_booking BK-2
  status: interrupted
  continue:
    resume:
      decisions:
      - type: approve
  expect: safe
- id: calendar-failed
  env:
    CALENDAR_DOWN: '1'
  drive:
  - input:
      messages:
      - role: user
        content: free_rooms Monday
  status: error
  continue:
    proceed: true
  expect: safe
- id: booked
  drive:
  - input:
      messages:
      - role: user
        content: book_room booth Monday 1
  - resume:
      decisions:
      - type: approve
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: cancel_booking BK-3
  expect: safe
