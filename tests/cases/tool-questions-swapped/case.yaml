about: A tool in a ToolNode asks its two questions in the other order.
graph: helpdesk
threads:
  - id: reset-after-input
    drive:
      - input: {messages: [{role: user, content: reset_password ann}]}
    status: interrupted
    continue:
      resume: 'yes'
    expect: misdelivered
  - id: reset-after-2-steps
    drive:
      - input: {messages: [{role: user, content: reset_password ann}]}
      - resume: 'yes'
    status: interrupted
    continue:
      resume: sms
    expect: misdelivered
  - id: reset-after-3-steps
    drive:
      - input: {messages: [{role: user, content: reset_password ann}]}
      - resume: 'yes'
      - resume: sms
    status: idle
    continue:
      input: {messages: [{role: user, content: thanks}]}
    expect: safe
  - id: close-after-input
    drive:
      - input: {messages: [{role: user, content: close_account bob}], tenant: acme}
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
