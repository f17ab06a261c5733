about: A task with no side effect is renamed, so it runs again ahead of the open question.
graph: booking
threads:
  - id: next-question-in-the-same-function
    drive:
      - input: {guest: g-2}
    status: interrupted
    continue:
      resume: May
    expect: safe
  - id: next-question-in-a-task
    drive:
      - input: {guest: g-2}
      - resume: May
    status: interrupted
    continue:
      resume: suite
    expect: misdelivered
  - id: at-the-last-question
    drive:
      - input: {guest: g-2}
      - resume: May
      - resume: suite
    status: interrupted
    continue:
      resume: 'yes'
    expect: safe
