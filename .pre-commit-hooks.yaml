- id: tokbuild-check
  name: tokbuild check
  description: Report every fault in the changed recipes. Trains nothing.
  entry: tokbuild check
  language: python
  files: (^|/)recipes/[^/]+\.ya?ml$

- id: tokbuild-locked
  name: tokbuild build --locked
  description: Fail if a changed recipe's lock is missing or out of date.
  entry: tokbuild build --locked
  language: python
  files: (^|/)recipes/[^/]+\.ya?ml$
  require_serial: true
