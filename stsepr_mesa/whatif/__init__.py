"""What-if studies: a scenario against its baseline, on the same people."""

from stsepr_mesa.whatif.study import Study, run_study

__all__ = ["Study", "run_study"]
