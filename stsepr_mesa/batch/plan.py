"""What a batch runs: every case, at every combination of the swept values, for several seeds."""

import itertools
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.files import expanded
from stsepr_mesa.data.settings_files import anchor_tables, overlay
from stsepr_mesa.scenario import BUNDLED, PROFILE_KEYS, SCENARIO_FILES, TABLE_KEYS, Scenario

MAX_RUNS = 20_000
DATA = "{data}"  # in a path, stands for the data folder


@dataclass(frozen=True, eq=False)
class Combination:
    """One case at one choice of the swept values. Its replicates differ only in their seed."""

    labels: dict[str, Any]  # `case` and each swept key, as the tables show them
    scenario: Scenario

    @property
    def name(self) -> str:
        """Its labels as a phrase for messages."""
        return describe(self.labels)


class Batch:
    """Every combination is validated here. Replicate r of each has the seed `scenario.seed + r`."""

    def __init__(
        self,
        scenario: Scenario | Mapping[str, Any],
        *,
        sweep: Mapping[str, Iterable[Any]] = {},
        cases: Mapping[str, Mapping[str, Any]] = {},
        replicates: int = 1,
        name: str = "batch",
    ) -> None:
        settings = scenario.given if isinstance(scenario, Scenario) else scenario
        axes = {key: _values(key, values) for key, values in sweep.items()}
        if type(replicates) is not int or replicates < 1:
            raise InputError(f"replicates = {replicates!r}: should be a whole number, 1 or more.")
        runs = math.prod(map(len, axes.values())) * max(len(cases), 1) * replicates
        if runs > MAX_RUNS:
            raise InputError(f"The batch has {runs:,} runs; the limit is {MAX_RUNS:,}. Split it.")
        for case, changes in cases.items():
            if clash := axes.keys() & changes.keys():
                raise InputError(f"{min(clash)} is swept and also set by the case {case!r}. Choose one.")
        self.name, self.replicates = name, replicates
        self.keys = ["case"] * bool(cases) + list(axes)
        self.combinations = [
            _combine(overlay(settings, changes), {"case": case} if cases else {}, axes, picks, replicates)
            for case, changes in (cases or {"": {}}).items()
            for picks in itertools.product(*(range(len(values)) for values in axes.values()))
        ]
        seen = set()
        for combination in self.combinations:
            if (labels := repr(combination.labels)) in seen:
                raise InputError(f"The sweep gives {combination.name} twice.")
            seen.add(labels)

    def __len__(self) -> int:
        return len(self.combinations) * self.replicates

    @classmethod
    def load(
        cls,
        source: str | Path,
        *,
        sweep: Mapping[str, Iterable[Any]] = {},
        replicates: int | None = None,
        data: str | Path = "data",
        changes: Mapping[str, Any] = {},
    ) -> Self:
        """From a bundled name or a TOML file. The arguments win over all that the file says."""
        if clash := sweep.keys() & changes.keys():
            raise InputError(f"{min(clash)} is both set and swept. Choose one.")
        bundled = {f"paper/{file.stem}": file for file in BUNDLED.glob("paper/*.toml")}
        path = bundled.get(str(source)) or SCENARIO_FILES.find(source)

        def anchor(key: str, value: Any, folder: Path) -> Any:
            if key == "cases":
                return anchor_tables(value, anchor, folder)
            if key == "sweep" and isinstance(value, dict):
                return {
                    name: [anchor(name, each, folder) for each in values]
                    if isinstance(values, list)
                    else values
                    for name, values in value.items()
                }
            return _in_data(SCENARIO_FILES.anchor(key, value, folder), expanded(data))

        settings = SCENARIO_FILES.read(path, anchor)
        try:
            stated, swept = settings.pop("replicates", 1), settings.pop("sweep", {})
            if not isinstance(swept, dict):
                raise InputError("sweep should be a [sweep] table, with a list of values for each key.")
            axes = {key: values for key, values in swept.items() if key not in changes}
            cases = {name: overlay(case, changes) for name, case in _named(settings.pop("cases", [])).items()}
            return cls(
                overlay(settings, changes),
                sweep={**axes, **sweep},
                cases=cases,
                replicates=stated if replicates is None else replicates,
                name=path.stem,
            )
        except InputError as error:
            raise InputError(f"{source}: {error}") from None


def _in_data(value: Any, data: Path) -> Any:
    if isinstance(value, list):
        return [_in_data(each, data) for each in value]
    if isinstance(value, Path) and DATA in value.parts:
        return data.joinpath(*value.parts[value.parts.index(DATA) + 1 :])
    return value


def shown(label: Any) -> str:
    """A label as text, without a float's rounding noise."""
    return f"{label:.10g}" if isinstance(label, float) else str(label)


def describe(labels: Mapping[str, Any]) -> str:
    """Such as "model = epr, rho = 0.4"."""
    return ", ".join(f"{key} = {shown(label)}" for key, label in labels.items()) or "the scenario"


def _values(key: str, values: Any) -> list[Any]:
    if key == "seed":
        raise InputError("seed cannot be swept. Set replicates, which counts up from the scenario's seed.")
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"sweep.{key} should be a list of values.")
    listed = list(itertools.islice(values, MAX_RUNS + 1))
    if not listed:
        raise InputError(f"sweep.{key} has no values.")
    return listed


def _named(cases: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(cases, list) or not all(isinstance(case, dict) for case in cases):
        raise InputError("write each case as a [[cases]] table.")
    named: dict[str, dict[str, Any]] = {}
    for number, case in enumerate(cases, 1):
        name = case.pop("name", None)
        if not isinstance(name, str) or not name or name in named:
            raise InputError(f'case {number} needs a name of its own, such as name = "baseline".')
        named[name] = case
    return named


def _combine(
    settings: Mapping[str, Any],
    labels: dict[str, Any],
    axes: Mapping[str, Sequence[Any]],
    picks: Sequence[int],
    replicates: int,
) -> Combination:
    picked = dict(zip(axes, picks, strict=True))
    values = {key: axes[key][pick] for key, pick in picked.items()}
    sources = {
        key: _source_label(axes[key], pick)
        for key, pick in picked.items()
        if key in TABLE_KEYS + PROFILE_KEYS
    }
    try:
        scenario = Scenario(**overlay(settings, values))
        scenario.replace(seed=scenario.seed + replicates - 1)
    except InputError as error:
        where = labels | values | sources
        raise InputError(f"With {describe(where)}: {error}" if where else str(error)) from None
    resolved = scenario.to_json(names_only=True)
    checked = {key: "none" if resolved[key] is None else resolved[key] for key in values}
    plain = {key: str(label) if isinstance(label, dict | list) else label for key, label in checked.items()}
    return Combination(labels | plain | sources, scenario)


def _source_label(sources: Sequence[Any], pick: int) -> str:
    """A file's name where that tells it from the others, and else with the folders that differ."""
    if sources[pick] is None:
        return "none"
    paths = {path for source in sources for path in _paths(source)}

    def label(path: Path) -> str:
        namesakes = [other for other in paths if other.name == path.name]
        return (
            path.name if len(namesakes) == 1 else path.relative_to(os.path.commonpath(namesakes)).as_posix()
        )

    return " + ".join(map(label, _paths(sources[pick]))) or f"table {pick + 1}"


def _paths(source: Any) -> list[Path]:
    listed = source if isinstance(source, list | tuple) else [source]
    return [expanded(each).absolute() for each in listed if isinstance(each, str | Path)]
