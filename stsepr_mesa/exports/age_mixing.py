"""`--what age_mixing`."""

from collections.abc import Iterator

import pandas as pd

from stsepr_mesa.analysis.networks import age_mixing
from stsepr_mesa.exports.contacts import Contacts


class AgeMixing(Contacts):
    """The matrices of contacts between bands of age, for each setting."""

    name = "age_mixing"

    def parts(self) -> Iterator[pd.DataFrame]:
        yield age_mixing(self.run.stays, self.crowd, self.seed, people=self.people)
