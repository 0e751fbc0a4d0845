"""`--what age_mixing`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.analysis.networks import mixing
from stsepr_mesa.exports.contacts import Contacts


class AgeMixing(Contacts):
    """The matrices of contacts between bands of age, for each setting."""

    name = "age_mixing"

    def parts(self) -> Iterator[pd.DataFrame]:
        yield mixing(self.run.stays, self.people, self.crowd, self.seed)
