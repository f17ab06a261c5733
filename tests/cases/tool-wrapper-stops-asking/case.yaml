about: A middleware's wrap_tool_call no longer asks before one tool.
graph: ops
threads:
  - id: drop-after-2-steps
    drive:
      - input: {messages: [{role: user, content: drop_table t}]}
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: misdelivered
  - id: drop-after-3-steps
    drive:
      - input: {messages: [{role: user, content: drop_table t}]}
      - resume: 'yes'
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'no'
    expect: misdelivered
  - id: restart-after-input
    drive:
      - input: {messages: [{role: user, content: restart_db d}]}
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
  - id: restart-after-2-steps
    drive:
      - input: {messages: [{role: user, content: restart_db d}]}
      - resume: 'yes'
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
