name: Bug
description: Something else does not work. For a vulnerability, follow SECURITY.md instead.
labels: [bug]
body:
  - type: textarea
    id: steps
    attributes:
      label: What did you do, and what did you expect?
      description: Give the command or workflow, and say whether you use the CLI, the Action or the App.
    validations:
      required: true
  - type: textarea
    id: output
    attributes:
      label: Output or log
      description: Leave out credentials and deployment addresses.
      render: text
  - type: input
    id: version
    attributes:
      label: Output of `lgcompat --version`
    validations:
      required: true
