"""The base class of observers."""

import abc
from typing import Any

from .base_quanter import BaseQuanter


class BaseObserver(BaseQuanter):
    """A quanter that only collects statistics, and passes its input on as it is."""

    @abc.abstractmethod
    def cal_thresholds(self) -> None:
        """Work the scales out from the statistics. `convert` calls this before `scales`."""

    def _final_scales(self) -> Any:
        self.cal_thresholds()
        return super()._final_scales()
