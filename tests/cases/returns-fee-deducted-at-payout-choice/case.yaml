about: The label fee comes off as soon as the customer picks a payout, so the account page shows the net refund.
graph: returns
answers:
  SOCK: new
  COAT: opened
  LAMP: damaged
  Card or store credit: card
threads:
- id: half-inspected
  drive:
  - input:
      order_id: o-200
      skus:
      - SOCK
      - COAT
  - resume: 'yes'
  - answer:
      COAT: opened
  status: interrupted
  continue:
    answer:
      SOCK: new
  expect: safe
- id: choosing-payout
  drive:
  - input:
      order_id: o-100
      skus:
      - MUG
  - resume: 'yes'
  - resume: opened
  status: interrupted
  continue:
    resume: card
  expect: safe
- id: supervisor-card
  drive:
  - input:
      order_id: o-300
      skus:
      - DESK
  - resume: 'yes'
  - resume: new
  - resume: card
  status: interrupted
  continue:
    resume: 'yes'
  expect: skipped
- id: supervisor-credit
  drive:
  - input:
      order_id: o-200
      skus:
      - COAT
  - resume: 'yes'
  - resume: new
  - resume: credit
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: payment-outage
  drive:
  - input:
      order_id: o-100
      skus:
      - LAMP
  - resume: 'yes'
  - resume: damaged
  - resume: card
  status: error
  continue:
    proceed: true
  env:
    PSP_DOWN: '1'
  expect: skipped
- id: returns-again
  drive:
  - input:
      order_id: o-100
      skus:
      - MUG
  - resume: 'yes'
  - resume: new
  - resume: credit
  status: idle
  continue:
    input:
      order_id: o-100
      skus:
      - LAMP
  expect: safe
