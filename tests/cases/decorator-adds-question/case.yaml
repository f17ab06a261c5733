about: A decorator puts a question ahead of a partial's own.
graph: orders
answers: {address: Main St}
threads:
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
    expect: misdelivered
  - id: coupon-after-3-steps
    drive:
      - input: {sku: s2, qty: 1, address: High St, coupon: TEN}
      - resume: 'yes'
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: misdelivered
