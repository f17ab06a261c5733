about: A like-new grade is slotted into the scale; saved grade numbers now refund a better grade.
graph: returns
threads:
- id: inspecting
  drive:
  - input:
      rma: R1
      sku: TV-55
      price: 640
  status: interrupted
  continue:
    resume: opened
  expect: safe
- id: supervising-damaged
  drive:
  - input:
      rma: R2
      sku: PC-14
      price: 900
  - resume: damaged
  status: interrupted
  continue:
    resume: 'yes'
  expect: skipped
- id: supervising-new
  drive:
  - input:
      rma: R3
      sku: TV-43
      price: 420
  - resume: new
  status: interrupted
  continue:
    resume: 'yes'
  expect: safe
- id: refund-failed
  drive:
  - input:
      rma: R4
      sku: HP-02
      price: 80
  - resume: opened
  env:
    PSP_DOWN: '1'
  status: error
  continue:
    proceed: true
  expect: skipped
- id: shelving
  drive:
  - input:
      rma: R5
      sku: KB-09
      price: 60
  - resume: damaged
  status: interrupted
  continue:
    resume: T-17
  expect: safe
