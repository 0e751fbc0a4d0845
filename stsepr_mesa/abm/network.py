"""The social network as Mesa sees it. Mesa 4 drops `NetworkGrid`, so only this file names it."""

from collections import UserDict
from collections.abc import Iterable
from copy import deepcopy
from functools import partial
from itertools import compress
from typing import Any

import networkx as nx
import numpy as np
from mesa.space import NetworkGrid

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.engine.simulation import Simulation
from stsepr_mesa.movement.ties import KINDS
from stsepr_mesa.people.graph import pair_ends, pair_keys

_NODES = "The nodes are the people: add one with Person(model), and remove one with person.remove()."


class _Tie(UserDict[str, Any]):
    """An edge's attributes. Its weight is read from the run when asked for, so it is never stale."""

    def __init__(self, network: "SocialNetwork") -> None:
        self.data, self.network = {}, network
        self.ends: Any = ()  # people's numbers, once the run knows of the tie

    def __getitem__(self, key: str) -> Any:
        value = self.data[key]
        return self.network.simulation.similarity(*self.ends) if key == "weight" else value

    def __setitem__(self, key: str, value: Any) -> None:
        if key == "weight":
            raise TypeError("An edge's weight is the similarity of its people's visits, and cannot be set.")
        if key == "kind" and self.network.has_kinds:
            if value not in KINDS:
                raise InputError(f"A tie's kind is one of {', '.join(KINDS)}, not {value!r}.")
            self.network.touched.update([self.ends] if self.ends else [])
        self.data[key] = value

    def copy(self) -> Any:
        return dict(self)

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        if id(self.network) not in memo:  # a copy of the graph alone
            return deepcopy(dict(self), memo)
        tie = memo[id(self)] = _Tie(memo[id(self.network)])
        tie.data, tie.ends = deepcopy(self.data, memo), self.ends
        return tie


class _Nodes(dict):
    """The graph's dictionaries by node. Those of its copies are never `locked`."""

    locked = False

    def __setitem__(self, key: Any, value: Any) -> None:
        self._check()
        super().__setitem__(key, value)

    def __delitem__(self, key: Any) -> None:
        self._check()
        super().__delitem__(key)

    def clear(self) -> None:
        self._check()
        super().clear()

    def _check(self) -> None:
        if self.locked:
            raise TypeError(_NODES)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (), None, None, iter(self.items())  # a copy is filled unlocked


class _Friends(dict):
    """A node's edges. Every change of an edge passes through here, and is reported to the network."""

    owner: "tuple[SocialNetwork, int] | None" = None  # with the node's number; a copy has none

    def __setitem__(self, key: Any, value: Any) -> None:
        self._report(key)
        super().__setitem__(key, value)

    def __delitem__(self, key: Any) -> None:
        self._report(key)
        super().__delitem__(key)

    def clear(self) -> None:
        for key in list(self):
            del self[key]

    def _report(self, key: Any) -> None:
        if self.owner:
            network, number = self.owner
            if network.numbers[key] == number:
                raise InputError(f"Person {key!r} cannot have an edge to themselves.")
            network.touched.add((number, network.numbers[key]))

    __reduce__ = _Nodes.__reduce__


class _Graph(nx.Graph):
    node_dict_factory = adjlist_outer_dict_factory = _Nodes
    adjlist_inner_dict_factory = _Friends


class SocialNetwork(NetworkGrid):
    """A node for each person's id. Edges that are added to `G`, or removed, count from the next tick.

    An edge's `weight` is the mobility similarity of its ends.
    """

    def __init__(self, simulation: Simulation) -> None:
        self.simulation, self.has_kinds = simulation, simulation.setup.parameters.tie_kinds
        self.names: list[str] = simulation.setup.people["uid"].tolist()
        self.numbers = {name: number for number, name in enumerate(self.names)}
        self._pairs, self._shown = np.empty(0, np.int64), -1
        self.touched: set[tuple[int, int]] = set()  # pairs whose edge the run has yet to hear of
        graph = _Graph()
        graph.edge_attr_dict_factory = partial(_Tie, self)
        graph.add_nodes_from(self.names)
        super().__init__(graph)
        self.follow()
        self._watch(self.names)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "G" and "G" in vars(self):
            raise AttributeError("Change the edges of network.G; it cannot be replaced.")
        super().__setattr__(name, value)

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._watch(self.G)

    def _watch(self, nodes: Iterable[str]) -> None:
        for uid in nodes:
            self.G._adj[uid].owner = self, self.numbers[uid]
        self._lock(True)

    def _lock(self, locked: bool) -> None:
        self.G._node.locked = self.G._adj.locked = locked

    def place_agent(self, agent: Any, node_id: Any) -> None:
        """A person has a node of their own, and no other."""
        if getattr(agent, "uid", None) in self.numbers and agent.pos is not None:
            raise TypeError(_NODES)
        super().place_agent(agent, node_id)

    def remove_agent(self, agent: Any) -> None:
        """For agents other than people."""
        if getattr(agent, "uid", None) in self.numbers:
            raise TypeError(_NODES)
        super().remove_agent(agent)

    def add_person(self, uid: str) -> None:
        """A node for the next person."""
        self.numbers[uid] = len(self.names)
        self.names.append(uid)
        self._lock(False)
        self.G.add_node(uid, agent=self.default_val())
        self._watch([uid])

    def remove_person(self, uid: str) -> None:
        """Their node goes, and their ties with it."""
        self._lock(False)
        self.G.remove_node(uid)
        self._lock(True)

    def push(self) -> None:
        """Hand any edits of `G` over to the run."""
        if not self.touched:
            return
        run, pairs = self.simulation, np.unique(pair_keys(*np.array([*self.touched]).T))
        ends = np.column_stack(pair_ends(pairs)).tolist()
        present = np.array([self.G.has_edge(self.names[a], self.names[b]) for a, b in ends])
        ties = [self._tie(a, b) for a, b in compress(ends, present)]
        kinds = [KINDS.index(tie.data.setdefault("kind", KINDS[0])) if self.has_kinds else 0 for tie in ties]
        run.settle()
        run.world = run.friendships.edited(
            run.world, pairs[~present], pairs[present], np.array(kinds), run.now
        )
        self._pairs, self._shown = run.friendships.bonds["pair"], run.friendships.changes
        self.touched.clear()

    def follow(self) -> None:
        """Show the run's ties as they are now. Any edits must have been pushed."""
        friendships, names = self.simulation.friendships, self.names
        if self._shown == friendships.changes:
            return
        edges, kinds = friendships.edges, friendships.kinds
        pairs = pair_keys(*edges.T)
        gone = zip(*pair_ends(np.setdiff1d(self._pairs, pairs)), strict=True)
        self.G.remove_edges_from((names[a], names[b]) for a, b in gone)
        new = edges[~np.isin(pairs, self._pairs)].tolist()
        self.G.add_edges_from((names[a], names[b]) for a, b in new)
        for a, b in new:
            self._tie(a, b)
        if kinds is not None:  # a tie that faded may have formed again as another kind
            for (a, b), kind in zip(edges.tolist(), kinds.tolist(), strict=True):
                self._tie(a, b).data["kind"] = KINDS[kind]
        self._pairs, self._shown = pairs, friendships.changes
        self.touched.clear()

    def _tie(self, a: int, b: int) -> _Tie:
        """The attributes of an edge that the run has, which then include its weight."""
        tie = self.G._adj[self.names[a]][self.names[b]]
        tie.data["weight"], tie.ends = None, (a, b)
        return tie
