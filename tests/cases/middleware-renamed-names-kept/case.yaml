about: A middleware class and a decorated hook are renamed, and both keep their stored names.
graph: bank
answers: {action_requests: {decisions: [{type: approve}]}}
threads:
  - id: wire-after-input
    drive:
      - input: {messages: [{role: user, content: send_wire a}]}
    status: interrupted
    continue:
      resume: '1990'
    expect: safe
  - id: wire-after-3-steps
    drive:
      - input: {messages: [{role: user, content: send_wire a}]}
      - resume: '1990'
      - resume: {decisions: [{type: approve}]}
    status: interrupted
    continue:
      resume: '5'
    expect: safe
  - id: wire-after-4-steps
    drive:
      - input: {messages: [{role: user, content: send_wire a}]}
      - resume: '1990'
      - resume: {decisions: [{type: approve}]}
      - resume: '5'
    status: idle
    continue:
      input: {messages: [{role: user, content: hello}]}
    expect: safe
  - id: limit-after-2-steps
    drive:
      - input: {messages: [{role: user, content: raise_limit c}]}
      - resume: '1970'
    status: interrupted
    continue:
      resume: '100'
    expect: safe
