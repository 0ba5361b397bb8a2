"""The names that say where a tensor's channels are."""

from typing import Any

from paddle.devices.errors import invalid_argument

_CHANNELS_LAST = {
    **dict.fromkeys(("NC", "NCL", "NCW", "NCHW", "NCDHW"), False),
    **dict.fromkeys(("NLC", "NWC", "NHWC", "NDHWC"), True),
}


def is_channels_last(data_format: str | None, ndim: int | None = None) -> bool:
    """None puts the channels first. With `ndim`, the format must name that many axes."""
    if data_format is None:
        return False
    last = _CHANNELS_LAST.get(str(data_format).upper())
    if last is None or (ndim is not None and len(data_format) != ndim):
        fitting = [name for name in _CHANNELS_LAST if ndim in (None, len(name))]
        axes = "" if ndim is None else f" for {ndim} axes"
        raise invalid_argument(f"got data_format {data_format!r}, expected one of {fitting}{axes}")
    return last


def require_rank(layer: object, x: Any, ranks: tuple[int, ...]) -> None:
    """Refuse an input that a layer for sequences, images or volumes is not meant for."""
    if x.ndim not in ranks:
        raise invalid_argument(
            f"{type(layer).__name__}: got shape {list(x.shape)}, expected "
            f"{' or '.join(map(str, ranks))} axes"
        )
