name: Idea
description: A new rule, a way of building graphs that lgcompat cannot read, or another feature.
labels: [enhancement]
body:
  - type: textarea
    id: need
    attributes:
      label: What do you need to do?
      description: For a rule, show a change and what it does to a saved thread.
    validations:
      required: true
  - type: textarea
    id: today
    attributes:
      label: How do you manage today?
