"""`tokbuild schema`"""

from typing import Annotated, Literal

import typer

from tokbuild.cli.output import AsJson, print_json


def schema(
    format: Annotated[
        Literal["json", "markdown"],
        typer.Option(case_sensitive=False, help="JSON Schema, or a reference page."),
    ] = "json",
    as_json: AsJson = False,
) -> None:
    """Print the JSON Schema of a recipe, for editors."""
    from tokbuild.recipe.reference import json_schema, reference_page

    if format == "json" or as_json:
        print_json(json_schema())
    else:
        typer.echo(reference_page(), nl=False)
