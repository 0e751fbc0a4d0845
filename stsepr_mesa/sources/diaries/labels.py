"""A survey's own purposes and modes, as ours."""

import json
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeVar

import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.survey import MODES, PURPOSES
from stsepr_mesa.data.tables import Table
from stsepr_mesa.data.values import is_missing
from stsepr_mesa.sources.diaries.columns import text_of
from stsepr_mesa.sources.diaries.keywords import MODE_RULES, PURPOSE_RULES
from stsepr_mesa.sources.settings import TRANSFER, UNKNOWN

T = TypeVar("T")

CHANGE_OF_MODE = len(PURPOSES)  # the purpose of a leg that the next row continues
_MANY = 0.2  # of the trips; with more that are not understood, `other` would describe the city
_LISTED, _WIDTH = 30, 60  # labels in a message, and letters of each


class Labels(NamedTuple):
    """Each row's position in our list, or `NONE`, and the meaning of each label, commonest first."""

    codes: pd.Series
    meanings: dict[str, str]

    def describe(self) -> str:
        """Such as "home = 'Casa'; work = 'Trabajo', 'Negocios'". Labels that are ours need no word."""
        groups: dict[str, list[str]] = {}
        for label, ours in self.meanings.items():
            groups.setdefault(ours, []).append(label)
        return "; ".join(
            ours if labels == [ours] else f"{ours} = {_listed(labels, 8)}" for ours, labels in groups.items()
        )


def read_purposes(table: Table, stated: Mapping[str, str]) -> Labels:
    """Why each trip was made. A survey in which no trip leads home is misread."""
    labels, unclear = _read(table, "purpose", stated, PURPOSE_RULES, [*PURPOSES, TRANSFER])
    if not labels.meanings:
        raise InputError(f"{table.name}: the column {table.chosen['purpose']!r} has no purposes.")
    if "home" not in labels.meanings.values():
        problem = "none of the purposes is understood as a trip home"
        raise _error(table, "purpose", problem, [*labels.meanings], PURPOSES)
    _tell_of(table, "purpose", unclear, PURPOSES)
    return labels


def read_modes(table: Table, stated: Mapping[str, str]) -> Labels:
    """How each trip was made."""
    labels, unclear = _read(table, "mode", stated, MODE_RULES, MODES)
    _tell_of(table, "mode", unclear, MODES)
    return labels


def guess_purpose(label: str) -> str | None:
    """What a label stands for by default, or None if it is not understood."""
    return _guess(label, PURPOSE_RULES)


def words(label: str) -> str:
    """In lower case, without accents or punctuation: `EatOut` and `eat_out` are `eat out`."""
    letters = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", label).casefold())
    return re.sub(r"[\W_]+", " ", "".join(c for c in letters if not unicodedata.combining(c))).strip()


def by_keywords(text: str, rules: Sequence[tuple[T, str]]) -> T | None:
    """What the first rule that fits some `words` gives."""
    return next((ours for ours, rule in rules if re.search(rf"\b({rule})".replace("$", r"\b"), text)), None)


def _read(
    table: Table,
    role: str,
    stated: Mapping[str, str],
    rules: Sequence[tuple[str | None, str]],
    ours: list[str],
) -> tuple[Labels, pd.Series]:
    """Also the share of the trips that has each label that is not understood."""
    text = text_of(table, role)
    shares = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    loosely = {_loose(label): meaning for label, meaning in stated.items()}
    meanings: dict[str, str | None] = {}
    for label, is_empty in zip(shares.index, is_missing(shares.index.to_series()), strict=True):
        if meaning := stated.get(label) or loosely.get(_loose(label)):
            meanings[label] = meaning
        elif not is_empty:
            meanings[label] = _guess(label, rules)
    shares = shares[[*meanings]] / shares[[*meanings]].sum()
    known = {label: meaning or "other" for label, meaning in meanings.items()}
    codes = text.map({label: ours.index(meaning) for label, meaning in known.items() if meaning != UNKNOWN})
    unclear = [label for label, meaning in meanings.items() if meaning is None]
    return Labels(codes.fillna(NONE).astype(int), known), shares[unclear]


def _loose(label: str) -> str:
    """`01`, `1.0` and `1` are one code, as `Work` and `work` are one label."""
    return re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", unicodedata.normalize("NFC", label).strip().casefold())


def _guess(label: str, rules: Sequence[tuple[str | None, str]]) -> str | None:
    if re.fullmatch(r"-\d+(\.0)?", label):  # agencies' codes for no answer
        return UNKNOWN
    text = words(label[:200])
    # Of "work to home" and "home from work", the destination counts.
    if ends := re.fullmatch(r"(?:from )?(?:home|work|school) to (.+)|(?:to )?(home) from .+", text):
        return by_keywords(ends[1] or ends[2], rules)
    # What is in brackets gives examples, which may be of anything.
    return by_keywords(words(label[:200].partition("(")[0]), rules) or by_keywords(text, rules)


def _tell_of(table: Table, role: str, unclear: pd.Series, ours: list[str]) -> None:
    if unclear.sum() > _MANY:
        problem = f"the {role}s of {unclear.sum():.0%} of the trips are not understood"
        raise _error(table, role, problem, [*unclear.index], ours)
    if len(unclear):
        note(
            f"{table.name}: the {role}s of {unclear.sum():.1%} of the trips are not understood, "
            f"and count as other. Set {role}s to say what they are.",
            private=f"They are {_listed([*unclear.index], _LISTED)}.",  # free text may tell of a person
        )


def _error(table: Table, role: str, problem: str, labels: list[str], ours: list[str]) -> InputError:
    pairs = zip(sorted(labels[:_LISTED]), ours[:2], strict=False)
    example = ", ".join(f'{json.dumps(label[:_WIDTH], ensure_ascii=False)} = "{to}"' for label, to in pairs)
    return InputError(
        f"{table.name}: {problem}. The column {table.chosen[role]!r} has {_listed(labels, _LISTED)}. "
        f"Say which of {', '.join(ours)} or {UNKNOWN} each stands for, in the form {role}s = {{{example}}}."
    )


def _listed(labels: list[str], most: int) -> str:
    more = f" and {len(labels) - most:,} more" if len(labels) > most else ""
    return ", ".join(repr(label[:_WIDTH]) for label in labels[:most]) + more
