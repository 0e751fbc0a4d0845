"""Some of a run's people, who do just what they would do in the whole run.

Draws belong to people, and a person reads only what their friends published in earlier ticks. So a part
needs no more than a copy of each friend who is in another part, and news of those before every tick.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from stsepr_mesa.core.arrays import aligned_zeros, firsts
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.engine.setup import Setup
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.engine.state import TIE
from stsepr_mesa.engine.tick import book_everyone
from stsepr_mesa.movement.base import World
from stsepr_mesa.movement.company import Company
from stsepr_mesa.movement.sts_epr import weigh_ties
from stsepr_mesa.people.graph import pair_ends

# All that the rules read of a friend's row. A rule that reads more must add it here.
_FIXED, _SHOWN, _SHOWN_TO_COMPANY = (
    ("key", "home", "work", "base", "degree"),
    ("shown",),
    ("shown_tile", "shown_at"),
)


def ties_matter(setup: Setup) -> bool:
    """Whether anyone is guided by a friend, or joins one. A fit may find the second without the first."""
    guided = setup.parameters.destination == "epr" and bool(setup.parameters.alpha)
    return guided or any(isinstance(rule, Company) and rule.chance > 0 for rule in setup.rules)


class Share(NamedTuple):
    """What one part is told of the run. Each of its ties is from a `person` to a `friend` in some `part`."""

    number: int
    setup: Setup  # with its own people, and no edges
    person: np.ndarray  # these two by their numbers in the whole run
    friend: np.ndarray
    part: np.ndarray
    kind: np.ndarray

    @classmethod
    def of(cls, setup: Setup, parts: np.ndarray, number: int) -> Self:
        """`parts` has each person's part."""
        edges = setup.edges if ties_matter(setup) else setup.edges[:0]
        edge, end = np.nonzero(parts[edges] == number)
        kind = np.zeros(len(edge), np.uint8) if setup.tie_kinds is None else setup.tie_kinds[edge]
        own = replace(setup, edges=edges[:0], tie_kinds=None).part(np.flatnonzero(parts == number))
        return cls(number, own, edges[edge, end], edges[edge, 1 - end], parts[edges[edge, 1 - end]], kind)


class News(NamedTuple):
    """What has changed in the people whom another part copies. Each has `changes` of the rows of places."""

    who: np.ndarray  # among those copies
    fields: dict[str, np.ndarray]
    changes: np.ndarray
    place: np.ndarray  # in the person's location vector
    tile: np.ndarray
    shown: np.ndarray
    room: np.ndarray | None  # with a new window: how many places each copy may come to have


class Part(Simulation):
    """Before each step, all parts `tell` their neighbours, and then `hear` what those have told."""

    _cramped = _laid_out = False

    def __init__(self, share: Share, threads: int) -> None:
        super().__init__(share.setup, threads)
        numbers, own = share.setup.people.index.to_numpy(), len(share.setup.people)
        order = np.argsort(share.person.astype(np.int64) << 32 | share.friend)
        person, friend = np.searchsorted(numbers, share.person[order]), share.friend[order]
        abroad = share.part[order] != share.number
        there = share.part[order][abroad].astype(np.int64) << 32

        # The copies follow the part's own people, by part and then by number, as their owner counts them.
        copied, copy = np.unique(there | friend[abroad], return_inverse=True)
        neighbours, first = np.unique(pair_ends(copied)[0], return_index=True)
        self.neighbours: list[int] = neighbours.tolist()
        self._first_copy = dict(zip(self.neighbours, (own + first).tolist(), strict=True))
        self._everyone = aligned_zeros(own + len(copied), self.world.people.dtype)
        self._everyone[:own] = self.world.people
        people, ties = self._everyone[:own], np.zeros(len(person), TIE)
        ties["contact"], ties["kind"] = np.searchsorted(numbers, friend), share.kind[order]
        ties["contact"][abroad] = own + copy
        people["degree"] = np.bincount(person, minlength=own)
        people["ties"] = firsts(people["degree"])
        self.world = self.world._replace(people=people, ties=ties)

        # A link leads from one of its own people to a copy of them elsewhere.
        reader, read = pair_ends(np.unique(there | person[abroad]))
        first, by_person = np.searchsorted(reader, neighbours), np.argsort(read, kind="stable")
        self._read = dict(zip(self.neighbours, np.split(read.astype(np.int32), first)[1:], strict=True))
        self._links = np.searchsorted(read[by_person], np.arange(own + 1))
        self._link_part = reader[by_person].astype(share.part.dtype)
        self._link_copy = (np.arange(len(read)) - first[np.searchsorted(neighbours, reader)])[by_person]

        self._with_company = bool(self.world.rules["company"][0])
        self._changed: tuple[np.ndarray, np.ndarray, np.ndarray] | None = None  # None: copies know nothing
        self._laid_out = True

    def _make_room(self, places: np.ndarray) -> None:
        """The copies need room too, so this waits for the next news."""
        self._room, self._cramped = places, True
        if not self._laid_out:
            super()._make_room(places)

    @contextmanager
    def _among_copies(self) -> Iterator[None]:
        """Only decisions see the copies. Schedules, the calendar and the log are the own people's."""
        own, self.world = self.world.people, self.world._replace(people=self._everyone)
        try:
            yield
        finally:
            self.world = self.world._replace(people=own)

    def _decide(self, due: np.ndarray, until: int) -> None:
        with self._among_copies():
            super()._decide(due, until)
        who, people = due[self._links[due + 1] > self._links[due]], self.world.people
        changes, places = np.zeros(len(who), np.int64), np.empty(people["known"][who].sum(), np.int32)
        _find_unpublished(people, self.world.visits, who, changes, places)
        changed = changes > 0
        if self._with_company:
            changed |= people["seen_at"][who] != people["shown_at"][who]
            changed |= people["seen"][who] != people["shown_tile"][who]
        self._changed = who[changed], changes[changed], places[: changes.sum()].copy()

    def tell(self) -> Iterator[tuple[int, News]]:
        """Each neighbour, with its news."""
        if self.planner.is_due(self.tick):  # ahead of the step, since the others must hear of it
            self.next_window()
            self._due_count = book_everyone(self.world, self.calendar, self.tick)
        # As a window is renewed, people also forget.
        if self._changed is None or (self._cramped and self.world.rules["memory"][0]):
            for part, who in self._read.items():
                shown = self.world.people["shown"][who]
                yield part, self._news(part, np.arange(len(who)), shown, _runs(np.zeros_like(shown), shown))
            return
        who, changes, places = self._changed
        copies, first = self._links[who + 1] - self._links[who], firsts(changes)
        links, row = _runs(self._links[who], copies), np.repeat(np.arange(len(who)), copies)
        order = np.argsort(self._link_part[links], kind="stable")
        bounds = np.searchsorted(self._link_part[links[order]], self.neighbours)
        for part, some in zip(self.neighbours, np.split(order, bounds)[1:], strict=True):
            count = changes[row[some]]
            place = places[_runs(first[row[some]], count)]
            yield part, self._news(part, self._link_copy[links[some]], count, place)

    def _news(self, part: int, copies: np.ndarray, changes: np.ndarray, place: np.ndarray) -> News:
        people, visits, who = self.world.people, self.world.visits, self._read[part][copies]
        names = _SHOWN + _SHOWN_TO_COMPANY * self._with_company + _FIXED * (self._changed is None)
        slot = np.repeat(people["visits"][who], changes) + place
        return News(
            _narrow(copies),
            {name: _narrow(people[name][who]) for name in names},
            _narrow(changes),
            _narrow(place),
            _narrow(visits["tile"][slot]),
            _narrow(visits["shown"][slot]),
            _narrow(self._room[self._read[part]]) if self._cramped else None,
        )

    def hear(self, told: Mapping[int, News]) -> None:
        """Bring the copies up to date, from the news of every neighbour."""
        with self._among_copies():
            if self._cramped:
                rooms = (np.asarray(told[part].room, np.int64) for part in self.neighbours)
                super()._make_room(np.concatenate([self._room, *rooms]))
                self._cramped = False
            people, visits = self.world.people, self.world.visits
            for part, news in told.items():
                who = self._first_copy[part] + news.who.astype(np.int64)
                for name, values in (news.fields | {"known": news.fields["shown"]}).items():
                    people[name][who] = values
                slot = np.repeat(people["visits"][who], news.changes) + news.place
                visits["tile"][slot], visits["shown"][slot] = news.tile, news.shown
            if self.tick == 0:
                _weigh_ties(self.world, len(self._room))

    def state(self) -> dict[str, Any]:
        """Without the copies, which the first news after a `restore` make anew."""
        last = self.world.people[-1]
        return super().state() | {
            "visits": self.world.visits[: last["visits"] + last["known"]],
            "room": self._room,
        }

    def restore(self, arrays: Mapping[str, Any]) -> None:
        """Into a new part with the same share."""
        own = self.world.people
        own[...], self._room = arrays["people"], arrays["room"]
        super().restore({**arrays, "people": own})


def _runs(first: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """So many numbers from each first one."""
    return np.repeat(first - firsts(lengths), lengths) + np.arange(lengths.sum())


def _narrow(values: np.ndarray) -> np.ndarray:
    """In fewer bytes, if they fit."""
    if values.min(initial=0) < 0:
        return values
    return values.astype(np.min_scalar_type(values.max(initial=0)))


@kernel
def _find_unpublished(
    people: np.ndarray, visits: np.ndarray, due: np.ndarray, changes: np.ndarray, places: np.ndarray
) -> None:
    """Count and list each person's places that the coming commit will change for their friends."""
    found = 0
    for row, who in enumerate(due):
        person = people[who]
        for place in range(person.known):
            visit = visits[person.visits + place]
            if place >= person.shown or visit.count != visit.shown:
                places[found], found = place, found + 1
                changes[row] += 1


@kernel
def _weigh_ties(world: World, own: int) -> None:
    for who in range(own):
        weigh_ties(world, world.people[who])
