"""The recipe's `balance`: a search for the weights that treat all languages alike."""

from pydantic import Field

from tokbuild.schema.component import Strict


class Balance(Strict):
    """Search for the weights under which `parallel` text costs the same in each language."""

    max_cost_ratio: float = Field(
        1.0, ge=1, description="Move the weights as written only until this cost ratio is reached."
    )
