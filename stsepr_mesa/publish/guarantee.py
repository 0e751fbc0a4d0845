"""What a release promises, in numbers and in plain words."""

import math
from dataclasses import dataclass

from stsepr_mesa.core.messages import InputError

DELTA = 1e-6
_EPSILONS, _DELTAS = (0.01, 100), (1e-15, 1e-3)


@dataclass(frozen=True)
class Guarantee:
    """(ε, δ)-differential privacy, against adding or removing one person with all their records."""

    epsilon: float
    delta: float = DELTA

    def __post_init__(self) -> None:
        for name, (low, high) in (("epsilon", _EPSILONS), ("delta", _DELTAS)):
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} = {value:g} should be from {low:g} to {high:g}.")

    def __str__(self) -> str:
        return f"ε = {self.epsilon:g}, δ = {self.delta:g}"

    def promises(self, unit: str) -> list[str]:
        """What holds. `unit` is "person" or "household"."""
        factor, chance = math.ceil(100 * math.exp(self.epsilon)) / 100, f"1 in {1 / self.delta:,.0f}"
        return [
            f"This folder would look much the same if any one {unit} had been left out of the real data, "
            "with all their records. Anything that someone could conclude from it is at most "
            f"{factor:,.2f} times as likely with that {unit} as without, plus a chance of {chance}.",
            "That holds whatever the reader already knows, even everyone else's records.",
            "It covers every file here, and all further synthetic data made from the profile.",
        ]

    def limits(self, unit: str) -> list[str]:
        """What does not."""
        return [
            "Facts about many people are not hidden. A release is meant to show where and when a city moves.",
            f"A {unit} is one id in the files. Whoever has two ids is protected less, and so is a group.",
            *["Leaving out one member changes a household, which counts as two: one out and one in."]
            * (unit == "household"),
            "The map, any stations, zones, commutes and roads, the period, the time zone and the way in "
            "which the files were written are taken to be public. So is that they could be read at all.",
            "Publishing again from the same people spends more: the ε of all releases add up, and so do "
            "their δ. That includes releases that were only looked at, if the best one was then chosen.",
            "A synthetic person is no real one, but may pass a real place at a real time by chance.",
            "Accuracy is not promised. Where noise swamps a statistic, the result follows a public prior.",
        ]
