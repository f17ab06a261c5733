about: A function that is looked up in `globals()` gains a question ahead of the open one.
graph: booking
threads:
  - id: asked
    drive:
      - input: {role: guest}
    status: interrupted
    continue:
      resume: May
    expect: misdelivered
