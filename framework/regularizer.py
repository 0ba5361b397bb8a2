"""Penalties on the size of parameters, which optimizers add to the gradient."""

__all__ = ["L1Decay", "L2Decay"]


class WeightDecayRegularizer:
    def __init__(self, coeff: float = 0.0) -> None:
        self._coeff = float(coeff)

    def coefficients(self) -> tuple[float | None, float | None]:
        """Those of the L1 and the L2 penalty."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{type(self).__name__}, coeff={self._coeff:f}"


class L1Decay(WeightDecayRegularizer):
    """Adds `coeff * sum(abs(parameter))` to the loss."""

    def coefficients(self) -> tuple[float | None, float | None]:
        return self._coeff or None, None


class L2Decay(WeightDecayRegularizer):
    """Adds `coeff / 2 * sum(parameter ** 2)` to the loss."""

    def coefficients(self) -> tuple[float | None, float | None]:
        return None, self._coeff or None
