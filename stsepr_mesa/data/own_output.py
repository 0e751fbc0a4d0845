"""Telling a run's trajectories from real records that happen to have columns of the same names."""

import pandas as pd

from stsepr_mesa.data.tables import Table

_COINED = {f"{who}_{what}" for who in ("individual", "social") for what in ("exploration", "return")}
ACTIONS = _COINED | {"start", "home", "work", "stay", "hop"}


def is_own_output(table: Table, times: pd.Series) -> bool:
    """Whether `action` holds only our words, used as a run uses them."""
    if [*table.frame.columns].count("action") != 1:
        return False
    actions = table.text("action")
    words = set(actions.unique()) - {""}
    if not words or not words <= ACTIONS:
        return False
    if words & _COINED:
        return True
    # Anyone may write `home` or `start`. A run places everybody at once, before all else.
    starts = actions == "start"
    if not starts.any():
        return {"leaving_datetime", "tile"} <= set(table.frame.columns)
    return bool((starts == (times == times.min())).all()) and (
        starts.sum() > 1 or {"leaving_datetime", "tile"} <= set(table.frame.columns)
    )
