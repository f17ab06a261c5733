about: One of a deep agent's subagents no longer holds its tool for approval.
graph: deep
threads:
  - id: sub-after-input
    drive:
      - input: {messages: [{role: user, content: ask_task x}]}
    status: interrupted
    continue:
      resume: {decisions: [{type: approve}]}
    expect: skipped
  - id: mail-after-input
    drive:
      - input: {messages: [{role: user, content: send_mail m}]}
    status: interrupted
    continue:
      resume: {decisions: [{type: approve}]}
    expect: safe
