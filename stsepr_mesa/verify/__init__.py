"""MOVER (Lyu, Wang, Yang & Zhang, 2021): which mobility model suits these data?"""

from stsepr_mesa.verify.entrants import DestinationModel
from stsepr_mesa.verify.protocol import verify
from stsepr_mesa.verify.results import Verification

__all__ = ["DestinationModel", "Verification", "verify"]
