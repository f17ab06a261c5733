about: Plans are found whatever the capitalisation of the campaign name.
graph: ads
answers:
  Founders:
    decisions:
    - type: approve
threads:
- id: approving-buy
  drive:
  - input:
      messages:
      - role: user
        content: plan Spring-Sale video 5000
  - input:
      messages:
      - role: user
        content: buy Spring-Sale
  status: interrupted
  continue:
    resume:
      decisions:
      - type: approve
  expect: skipped
- id: rejecting-pause
  drive:
  - input:
      messages:
      - role: user
        content: pause Evergreen
  status: interrupted
  continue:
    resume:
      decisions:
      - type: reject
  expect: safe
- id: approving-report
  drive:
  - input:
      messages:
      - role: user
        content: share Evergreen cfo@example.com
  status: interrupted
  continue:
    resume:
      decisions:
      - type: approve
  expect: safe
- id: buy-and-pause-together
  drive:
  - input:
      messages:
      - role: user
        content: plan relaunch display 800
  - input:
      messages:
      - role: user
        content: buy relaunch; pause Winter
  status: interrupted
  continue:
    resume:
      decisions:
      - type: approve
      - type: approve
  expect: safe
- id: planned-buys-next
  drive:
  - input:
      messages:
      - role: user
        content: plan Founders podcast 2400
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: buy Founders
  expect: skipped
- id: greeted-plans-next
  drive:
  - input:
      messages:
      - role: user
        content: hello
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: plan Autumn video 900
  expect: safe
