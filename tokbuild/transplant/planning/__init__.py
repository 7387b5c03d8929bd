"""All that `adapt` decides before it touches a weight. Imports no torch."""
