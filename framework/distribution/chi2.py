"""The chi-squared distribution."""

import paddle

from .gamma import Gamma
from .tensors import Data, parameters, positive


class Chi2(Gamma):
    """The sum of the squares of `df` standard normal numbers."""

    def __init__(self, df: Data) -> None:
        self.df = positive(parameters(df)[0], "Chi2", "df")
        super().__init__(self.df / 2, paddle.full_like(self.df, 0.5))
