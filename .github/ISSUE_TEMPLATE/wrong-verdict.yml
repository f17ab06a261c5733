name: Wrong verdict
description: lgcompat passed a change that broke threads, or blocked one that was safe.
labels: [verdict]
body:
  - type: markdown
    attributes:
      value: Leave out state values, credentials and deployment addresses.
  - type: dropdown
    id: kind
    attributes:
      label: What went wrong?
      options:
        - It was clear, and threads were harmed
        - It was blocked, and the change was safe
        - It was unknown, and it could have known
    validations:
      required: true
  - type: textarea
    id: change
    attributes:
      label: The graph before and after
      description: The smallest code or diff that shows it.
      render: python
    validations:
      required: true
  - type: textarea
    id: thread
    attributes:
      label: The thread
      description: Where was it waiting, and what happened when it resumed on the new code?
  - type: textarea
    id: report
    attributes:
      label: What lgcompat said
      render: text
    validations:
      required: true
  - type: input
    id: versions
    attributes:
      label: Versions
      description: Of lgcompat and langgraph, and whether the threads are in an Agent Server, PostgreSQL, SQLite or MongoDB.
    validations:
      required: true
