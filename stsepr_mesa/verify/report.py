"""The verification report: one self-contained page."""

from collections.abc import Sequence

from stsepr_mesa.metrics.registry import LEVELS
from stsepr_mesa.report.figures import data_uri
from stsepr_mesa.report.pages import render_page
from stsepr_mesa.verify.cases import NOBODY_RECURS, Case, Lesson
from stsepr_mesa.verify.charts import (
    STYLES,
    TITLES,
    cases_chart,
    lesson_chart,
    models_chart,
    spread,
    taxonomy_chart,
)
from stsepr_mesa.verify.measures import COMMON_PART, GROUPS


def _facts(case: Case) -> dict[str, str]:
    history, verification = (
        f"{len(days)} observed day{'s' * (len(days) > 1)}, {days[0]} to {days[-1]}"
        for days in (case.history, case.verification)
    )
    source = (
        "a random day of each person's history" if case.protocol.from_history else "the verification data"
    )
    return {
        "Kind of data": case.kind,
        "Locations": case.locations,
        "History": history,
        "Verification": f"{verification}: {case.twins:,} people, {case.hops:,} hops",
        **({} if case.people_recur else {"No verdict on individual questions": NOBODY_RECURS}),
        "Given to the models": f"each day's start, and the number and times of its hops, from {source}",
        "Out of every model's reach": f"{case.out_of_reach:.1%} of the hops end at a place unseen in history",
        "Seeds": f"{case.protocol.seeds} for each model",
        "A value where the truth is 0": "is left out"
        if case.protocol.zero_truth == "skip"
        else "is an error of 1",
    }


def _section(case: Case) -> dict[str, object]:
    counts = case.scores[case.scores["measure"] != COMMON_PART].groupby(["measure", "model"])["zero_truth"]
    levels = [level for level in LEVELS if level == "collective" or case.people_recur]
    return {
        "case": case,
        "facts": _facts(case),
        "charts": {level: data_uri(models_chart(case, level)) for level in levels},
        "means": spread(case)["mean"].to_dict(),
        "zero_truth": counts.mean().round().astype(int).to_dict(),
    }


def render_report(cases: Sequence[Case], lessons: Sequence[Lesson]) -> str:
    """The page as HTML, with figures across the cases if there are several."""
    several = len(cases) > 1
    families = {entrant.family for case in cases for entrant in case.entrants}
    return render_page(
        "verification.html",
        title=f"Which model suits {f'these {len(cases)} use cases' if several else cases[0].name}?",
        sections=[_section(case) for case in cases],
        taxonomy=data_uri(taxonomy_chart(cases)),
        across={level: data_uri(cases_chart(cases, level)) for level in LEVELS if several},
        lessons=[(lesson, data_uri(lesson_chart(lesson))) for lesson in lessons],
        legend={family: style for family, style in STYLES.items() if family in families},
        titles=TITLES,
        groups=GROUPS,
    )
