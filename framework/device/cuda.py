"""NVIDIA GPUs: the devices of the plug-in registered as "gpu"."""

from paddle.devices import registry


def device_count() -> int:
    """How many GPUs are usable."""
    return registry.device_count("gpu")


def is_available() -> bool:
    """Whether any GPU is usable."""
    return device_count() > 0
