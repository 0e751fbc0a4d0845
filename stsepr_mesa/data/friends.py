"""Friendships as an undirected list of edges."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data import files
from stsepr_mesa.data.columns import USUAL_NAMES, plain
from stsepr_mesa.data.tables import Source, Table, read_table
from stsepr_mesa.data.values import is_number

if TYPE_CHECKING:
    import networkx as nx

ENDS = ["source", "target"]


def read_friends(source: "Source | nx.Graph", encoding: str | None = None) -> pd.DataFrame:
    """Each friendship once, with `source` < `target` as text, sorted, and its `kind` if it has one."""
    table = _table(source, encoding)
    is_file = isinstance(source, str | Path | list | tuple)
    if table.frame.empty and is_file:  # more likely a failed export than a world without friends
        raise InputError(f"{table.name} has no friendships. For people who follow nobody, set alpha = 0.")
    if table.frame.empty:
        return pd.DataFrame(columns=ENDS, dtype="str")
    if table.frame.shape[1] < 2:
        raise InputError(f"{table.name} needs two columns of ids, one friendship a row.")
    ends, kind = [table.find(end) for end in ENDS], table.find("kind")
    if None in ends:
        # pandas and R write their row numbers first, under no name.
        named = [name for name in table.frame.columns if name and name != kind]
        if len(named) != 2 or named[0] == named[1]:
            raise InputError(
                f"{table.name}: call two columns 'source' and 'target'. {table.describe_columns()}"
            )
        ends = [*named]
    one, other = (table.ids(str(end)) for end in ends)
    edges = pd.DataFrame({"source": one.where(one < other, other), "target": other.where(one < other, one)})
    if kind:
        edges["kind"] = table.text(kind).str.lower()
    edges = table.leave_out(edges, edges["source"] == "", "with a missing id")
    if edges.empty:
        raise table.nothing_left("friendships")
    edges = table.leave_out(edges, edges["source"] == edges["target"], "joining a person to themselves")
    if edges.empty and is_file:
        raise table.nothing_left("friendships")
    # Many lists give each friendship in both directions, so repeats are no fault.
    edges = edges.drop_duplicates().sort_values(list(edges), ascending=[name in ENDS for name in edges])
    if kind:
        rival = edges.duplicated(ENDS) & (edges["kind"] != "")
        edges = table.leave_out(edges, rival, "giving a friendship a second kind").drop_duplicates(ENDS)
    table.report()
    return edges.reset_index(drop=True)


def _table(source: "Source | nx.Graph", encoding: str | None) -> Table:
    name = "The graph"
    if isinstance(source, str | Path) and ".graphml" in Path(source).name.lower():
        import networkx as nx

        name = str(source)
        with files.reading(name, nx.NetworkXError, KeyError, SyntaxError):
            source = nx.read_graphml(io.BytesIO(files.read_bytes(files.existing(source))))
    if isinstance(source, pd.DataFrame) or not hasattr(source, "edges"):
        return read_table(source, [*ENDS, "kind"], headerless=_edge_list, encoding=encoding)
    edges = [(str(one), str(other), kind) for one, other, kind in source.edges(data="kind")]
    frame = pd.DataFrame(edges, columns=[*ENDS, "kind"], index=range(1, len(edges) + 1))
    return Table(name, frame if frame["kind"].notna().any() else frame[ENDS])


def _edge_list(rows: list[list[str]]) -> list[str] | None:
    """A first row without known names is an edge, unless it is the only one with words among numbers."""
    if any(plain(cell) in USUAL_NAMES["kind"] for cell in rows[0][2:]):
        return None
    first, *others = (row[:2] for row in rows)
    if len(others) > 2 and not any(map(is_number, first)) and all(is_number(row[0]) for row in others):
        note(f"The first row of the friendships, {', '.join(first)}, is taken as their header.")
        return None
    return ENDS if sum(map(bool, rows[0])) > 1 else None
