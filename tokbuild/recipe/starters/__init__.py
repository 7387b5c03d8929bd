"""New recipes for `tokbuild init`. Each YAML file here is a template."""

from pathlib import Path

TEMPLATES = {path.stem: path for path in sorted(Path(__file__).parent.glob("*.yaml"))}
