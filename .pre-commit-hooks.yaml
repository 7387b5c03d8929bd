- id: tokbuild-check
  name: tokbuild check
  description: Report every fault in the changed recipes. Trains nothing.
  entry: tokbuild check
  language: python
  files: (^|/)recipes/[^/]+\.ya?ml$

- id: tokbuild-locked
  name: tokbuild build --locked
  description: Fail if a recipe's lock is missing or out of date, whichever file has changed.
  entry: tokbuild build --locked
  args: ["recipes/*.y*ml"]
  language: python
  always_run: true
  pass_filenames: false
