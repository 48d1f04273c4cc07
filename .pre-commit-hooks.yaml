- id: apiary-check-staged
  name: No other agent's work is staged
  entry: apiary check --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
