"""`--what tiles`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.exports.base import TableExport


class Tiles(TableExport):
    """The profile's tiles, and those of its grid beyond them that someone went to."""

    name = "tiles"

    def parts(self) -> Iterator[pd.DataFrame]:
        yield self.run.tiles
