about: A task with no side effect is renamed, and both questions are asked by its callers.
graph: booking
threads:
  - id: in-the-task
    drive:
      - input: {guest: g-2}
    status: interrupted
    continue:
      resume: May
    expect: safe
