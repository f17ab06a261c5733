about: Templates use the same merge tags as the sending service.
graph: campaigns
answers:
  leave out:
  - c3
  'Frost: approve': approve
  'Spring: approve': approve
  what hour: 9
threads:
- id: checking-audience
  drive:
  - input:
      campaign: Spring
      segment: loyal
      channels:
      - email
      discount: 15
  status: interrupted
  continue:
    resume:
    - c3
  expect: safe
- id: in-brand-review
  drive:
  - input:
      campaign: Easter
      segment: prospects
      channels:
      - email
      - sms
      discount: 15
  - resume:
    - c1
  status: interrupted
  continue:
    resume: approve
  expect: skipped
- id: scheduling
  drive:
  - input:
      campaign: Summer
      segment: loyal
      channels:
      - sms
      discount: 15
  - resume:
    - c2
  - resume: approve
  status: interrupted
  continue:
    resume: 10
  expect: rerouted
- id: dispatch-failed
  drive:
  - input:
      campaign: Autumn
      segment: prospects
      channels:
      - email
      discount: 15
  - resume:
    - c1
  - resume: approve
  - resume: 18
  status: error
  continue:
    proceed: true
  env:
    ESP_DOWN: '1'
  expect: rerouted
- id: rejected
  drive:
  - input:
      campaign: Winter
      segment: loyal
      channels:
      - email
      discount: 15
  - resume:
    - c2
  - resume: reject
  status: idle
  continue:
    input:
      campaign: Frost
      segment: prospects
      channels:
      - sms
      discount: 15
  expect: safe
