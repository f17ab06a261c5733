about: A key is renamed inside `previous`, which is read through a default.
graph: cart
threads:
  - id: cart-after-input
    drive:
      - input: tea
    status: interrupted
    continue:
      resume: y
    expect: safe
  - id: cart-after-2-steps
    drive:
      - input: tea
      - resume: y
    status: idle
    continue:
      input: jam
    expect: crash
  - id: cart-after-3-steps
    drive:
      - input: tea
      - resume: y
      - input: jam
    status: interrupted
    continue:
      resume: y
    expect: crash
