about: Screening results become an enum in the new vendor's terms.
graph: kyc
answers:
  action_requests:
    decisions:
    - type: approve
threads:
- id: plus-account-approval
  drive:
  - input:
      messages:
      - role: user
        content: verify_document maya passport; screen_customer maya; open_account maya plus
  status: interrupted
  continue:
    resume:
      decisions:
      - type: approve
  expect: safe
- id: watchlisted-approval
  drive:
  - input:
      messages:
      - role: user
        content: verify_document viktor passport; screen_customer viktor; open_account viktor plus
  status: interrupted
  continue:
    resume:
      decisions:
      - type: approve
  expect: skipped
- id: express-card-approval
  drive:
  - input:
      messages:
      - role: user
        content: screen_customer lena; order_card lena express
  status: interrupted
  continue:
    resume:
      decisions:
      - type: approve
  expect: safe
- id: watchlisted-returns
  drive:
  - input:
      messages:
      - role: user
        content: screen_customer viktor
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: order_card viktor
  expect: skipped
- id: verified-returns
  drive:
  - input:
      messages:
      - role: user
        content: verify_document ines passport; screen_customer ines
  status: idle
  continue:
    input:
      messages:
      - role: user
        content: open_account ines plus
  expect: safe
