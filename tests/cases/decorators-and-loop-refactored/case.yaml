about: A decorator and a partial's function are renamed, and a loop around interrupt() is rewritten.
graph: orders
answers: {address: Main St}
threads:
  - id: bare-after-input
    drive:
      - input: {sku: s1, qty: 2}
    status: interrupted
    continue:
      resume: x
    expect: safe
  - id: bare-after-4-steps
    drive:
      - input: {sku: s1, qty: 2}
      - resume: x
      - resume: Main St
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
  - id: bare-after-5-steps
    drive:
      - input: {sku: s1, qty: 2}
      - resume: x
      - resume: Main St
      - resume: 'yes'
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
  - id: coupon-after-3-steps
    drive:
      - input: {sku: s2, qty: 1, address: High St, coupon: TEN}
      - resume: 'yes'
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
