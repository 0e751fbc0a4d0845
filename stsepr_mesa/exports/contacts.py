"""`--what contacts`."""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from stsepr_mesa.analysis.copresence import CROWD, contact_parts
from stsepr_mesa.analysis.venues import people_of
from stsepr_mesa.exports.base import TableExport


@dataclass
class Contacts(TableExport):
    """Each unbroken time that two people share a household, workplace, class or venue."""

    name = "contacts"
    crowd: int = CROWD
    seed: int = 0

    @property
    def people(self) -> pd.DataFrame | None:
        """The people table, which a version 1 folder lacks."""
        return people_of(self.run.stays)

    def parts(self) -> Iterator[pd.DataFrame]:
        return contact_parts(self.run.stays, self.people, self.crowd, self.seed)

    def facts(self) -> dict[str, object]:
        return {"contacts_crowd": self.crowd, "contacts_seed": self.seed}
