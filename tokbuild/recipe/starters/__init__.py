"""New recipes for `tokbuild init`. Each YAML file here is a template."""
