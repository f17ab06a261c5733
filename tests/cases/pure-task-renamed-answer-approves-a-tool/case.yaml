about: A renamed task runs again, and the answer to the open question also approves a tool call.
graph: booking
answers:
  action_requests: {decisions: [{type: approve}]}
threads:
  - id: asked
    drive:
      - input: {guest: g-2}
    status: interrupted
    continue:
      resume: {decisions: [{type: approve}]}
    expect: misdelivered
