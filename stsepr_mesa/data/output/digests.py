"""The SHA-256 of an input or a result, by which a change to it is noticed."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import shapely

from stsepr_mesa.data import files
from stsepr_mesa.data.output.workspace import is_unfinished

if TYPE_CHECKING:
    import networkx as nx


def digest(source: "str | Path | Sequence[str | Path] | pd.DataFrame | pd.Series | nx.Graph") -> str:
    """The SHA-256 of a file's bytes, or of the content of a folder, pattern, list, table or graph."""
    if isinstance(source, str | Path | Sequence):
        paths = files.named_paths(source)
        if len(paths) == 1:
            return _path_digest(paths[0])
        # Names count, since a file may stand for a person. Their folder does not, so that they may move.
        return _json_digest([(path.name, _path_digest(path)) for path in paths])
    if isinstance(source, pd.DataFrame | pd.Series):
        return _table_digest(source)
    return _graph_digest(source)


def _json_digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()


def _path_digest(path: Path) -> str:
    with files.reading(str(path)):
        if not path.is_dir():
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        names = [part.relative_to(path) for part in path.rglob("*") if part.is_file()]
        return _json_digest(
            {name.as_posix(): _path_digest(path / name) for name in names if not is_unfinished(name)}
        )


def _table_digest(source: pd.DataFrame | pd.Series) -> str:
    frame = pd.DataFrame(source)
    hashed = hashlib.sha256(repr((list(frame.columns), str(getattr(source, "crs", None)))).encode())
    for _, cells in frame.items():
        if cells.dtype.name == "geometry":
            cells = pd.Series(shapely.to_wkb(cells.to_numpy(), hex=True))
        cells = cells.astype("str") if cells.dtype == object else cells
        hashed.update(str(cells.dtype).encode())
        hashed.update(pd.util.hash_pandas_object(cells, index=any(frame.index.names)).to_numpy().tobytes())
    return hashed.hexdigest()


def _graph_digest(graph: "nx.Graph") -> str:
    """Directions and attributes count, such as a road's speed or a tie's kind. Their order does not."""

    def line(ends: list[str], attributes: dict[str, object]) -> str:
        return json.dumps([ends, sorted((str(key), str(value)) for key, value in attributes.items())])

    order = list if graph.is_directed() else sorted
    lines = [line([str(node)], attributes) for node, attributes in graph.nodes(data=True)]
    lines += [line(order(map(str, ends)), attributes) for *ends, attributes in graph.edges(data=True)]
    return _json_digest([graph.is_directed(), str(graph.graph.get("crs")), sorted(lines)])
