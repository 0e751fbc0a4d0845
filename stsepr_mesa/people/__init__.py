"""Who people are: the columns of the people table, each drawn by one file here, and their friendships."""

from stsepr_mesa.core.components import discover
from stsepr_mesa.people.base import Attribute

ATTRIBUTES = discover(__name__, Attribute)  # type: ignore[type-abstract]
