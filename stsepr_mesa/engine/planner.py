"""Writing people's schedules a window of time ahead, as the interventions leave them."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE, firsts, record
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.core.draws import Stream
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.engine.setup import Mapper, Setup
from stsepr_mesa.schedulers.base import EDUCATION, HOME, SAME, UNSEEN, WORK, Schedule, due_times

_PERSON_DAYS_AT_ONCE = 60_000
_LONGEST_BREAK = 3 * HOUR
_LOOK_AHEAD = 7 * DAY  # for rules that ask when the next activity is
# `astray`: the person is not where their schedule has them, so its repeats and trips home may be void.
# `reached`: when the latest activity is due. A record may be due after its window, and so after a recall.
_WHEREABOUTS = record(key="u8", away="?", astray="?", reached="i4")

Part = tuple[slice, Schedule]


def look_ahead(setup: Setup) -> int:
    """For how many seconds beyond its window a schedule must be known."""
    return _LOOK_AHEAD * any(rule.name in ("reach", "memory") for rule in setup.rules)


class Planner:
    """Keeps each person's place in their schedule. Everything before `written` has been handed out."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.written = setup, 0
        self.state, self.whereabouts = self._begin(setup.people)
        self._editors = [each for each in setup.interventions if each.intervention.edits_schedules]
        times = [each.intervention.recalls(each, setup.clock) for each in self._editors]
        self._recalls = np.unique(np.concatenate([np.empty(0, np.int64), *times]))
        self._margin = look_ahead(setup)

    def _begin(self, people: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        keys, whereabouts = self.setup.keys(Stream.DIARIES, people), np.zeros(len(people), _WHEREABOUTS)
        whereabouts["key"] = keys
        return self.setup.scheduler.begin(people, keys, self.setup.clock), whereabouts

    def is_due(self, tick: int) -> bool:
        """Whether the next window must be written before this tick."""
        return self.written < min((tick + 1) * HOUR + self._margin, self.setup.clock.end)

    def next_window(self, tick: int, mapper: Mapper) -> list[Part]:
        """Everyone's activities from `written` on, some people at a time."""
        clock, since = self.setup.clock, self.written
        self.written = clock.noon_after(tick * HOUR + self.setup.window * DAY + self._margin)
        size = max(_PERSON_DAYS_AT_ONCE * DAY // max(self.written - since, DAY), 64)
        parts = [slice(first, first + size) for first in range(0, len(self.state), size)]

        def write(some: slice) -> Part:
            return some, self._write(self.state[some], self.whereabouts[some], since, self.written)

        return list(mapper(write, parts))

    def join(self, people: pd.DataFrame, now: int) -> Schedule:
        """What is written so far for people who start at home at `now`, and go on as they usually would."""
        state, whereabouts = self._begin(people)
        schedule = self._write(state, whereabouts, 0, self.written)
        self.state, self.whereabouts = np.append(self.state, state), np.append(self.whereabouts, whereabouts)
        opening = np.diff(schedule.person, prepend=NONE) > 0
        return schedule._replace(start=np.maximum(schedule.start, now)).where(
            opening | (schedule.start > now)
        )

    def rest(self, who: int) -> Schedule:
        """One person's activities from `written` to the end, without handing them out."""
        own = slice(who, who + 1)
        return self._write(
            self.state[own].copy(), self.whereabouts[own].copy(), self.written, self.setup.clock.end
        )

    def _write(self, state: np.ndarray, whereabouts: np.ndarray, since: int, until: int) -> Schedule:
        clock = self.setup.clock
        schedule = self.setup.scheduler.ahead(state, clock, until)
        if not self._editors:
            return schedule
        barred, keys = np.zeros(len(schedule.start), bool), whereabouts["key"].copy()
        due = np.minimum(due_times(schedule.start, schedule.lead), clock.end - 1)
        when_due = schedule._replace(start=due)
        homeward = barred.copy()
        for each in self._editors:
            lost = each.intervention.bars(each, when_due, keys, clock)
            barred |= lost
            # Where stays have purposes, nobody spends a lost day's work in the shop that came before it.
            if self.setup.whole_days or getattr(each.intervention, "purpose", None):
                homeward |= lost
        if homeward.any():
            homeward &= ~self._is_a_break(schedule, state, until)
        recalls = self._recalls[since <= self._recalls]
        lengths, rows = np.zeros_like(schedule.lengths), np.empty(2 * len(barred) + len(state), np.int64)
        _restrain(when_due, barred, homeward, recalls, until, whereabouts, lengths, rows)
        if not self.setup.scheduler.on_the_wall:  # edited activities keep their times
            schedule = schedule._replace(duration=np.zeros_like(schedule.duration))
        times = np.append(schedule.start, recalls)
        going_home = Schedule.of([], times, HOME, lead=UNSEEN * self.setup.around_records)
        both = zip(schedule[1:], going_home[1:], strict=True)  # those trips come as further rows
        return Schedule(lengths, *(np.append(*pair)[rows[: lengths.sum()]] for pair in both))

    def _is_a_break(self, schedule: Schedule, state: np.ndarray, until: int) -> np.ndarray:
        """Which activities are soon followed by work or school, so that going home is not worth it."""
        clock, last = self.setup.clock, np.cumsum(schedule.lengths) - 1
        start, purpose = np.roll(schedule.start, -1), np.roll(schedule.purpose, -1)
        purpose[last[schedule.lengths > 0]] = HOME
        if until < clock.end:  # where a window ends must make no difference
            later = self.setup.scheduler.ahead(state.copy(), clock, clock.noon_after(until + HOUR))
            both = (schedule.lengths > 0) & (later.lengths > 0)
            rows, following = last[both], firsts(later.lengths)[both]
            start[rows], purpose[rows] = later.start[following], later.purpose[following]
        duty = np.isin(purpose, (WORK, EDUCATION)) & (purpose != schedule.purpose)
        return duty & (start - schedule.start < _LONGEST_BREAK)


@kernel
def _restrain(
    schedule: Schedule,
    barred: np.ndarray,
    homeward: np.ndarray,
    recalls: np.ndarray,
    until: int,
    whereabouts: np.ndarray,
    lengths: np.ndarray,
    rows: np.ndarray,
) -> None:
    """List the rows that are kept, with a trip home at each recall that finds the person out.

    Someone who is out also goes home in place of a barred activity that is `homeward`.
    """
    first = kept = 0
    for who, person in enumerate(whereabouts):
        stop, recall, opening = first + schedule.lengths[who], 0, kept
        for row in range(first, stop + 1):
            time = until - 1 if row == stop else schedule.start[row]
            while recall < len(recalls) and recalls[recall] <= time:
                if person.away and recalls[recall] > person.reached:
                    rows[kept], kept = 2 * len(barred) + recall, kept + 1
                    person.away, person.astray = False, True
                recall += 1
            if row == stop:
                break
            person.reached = time
            if schedule.purpose[row] == SAME:
                keep = not person.astray
            elif schedule.purpose[row] == HOME:
                keep, person.away, person.astray = person.away or not person.astray, False, False
            elif homeward[row] and person.away:
                rows[kept], kept = len(barred) + row, kept + 1
                keep, person.away, person.astray = False, False, True
            else:
                keep = not barred[row]
                person.away, person.astray = person.away or keep, not keep
            if keep:
                rows[kept], kept = row, kept + 1
        lengths[who], first = kept - opening, stop
