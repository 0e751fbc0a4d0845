"""Movement rules say where people go. Each is one file here, and a branch in `engine/phases.py`."""

from stsepr_mesa.core.components import discover
from stsepr_mesa.movement.base import Rule

# STS-EPR comes first, since its variants build on what it sets.
RULES = dict(sorted(discover(__name__, Rule).items(), key=lambda rule: rule[0] != "epr"))
