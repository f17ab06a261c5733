- id: lgcompat
  name: lgcompat
  description: Find the live LangGraph threads that this branch would break.
  entry: lgcompat check
  language: python
  pass_filenames: false
  # pre-commit leaves deleted files out of its list, and deleting one can remove a graph.
  always_run: true
  stages: [pre-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
