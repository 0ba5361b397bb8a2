"""The logger that Fleet programs share."""

import logging

logger = logging.getLogger("paddle.distributed.fleet")
logger.setLevel(logging.INFO)
logger.addHandler(logging.StreamHandler())
logger.propagate = False


def set_log_level(level: int | str) -> None:
    """Set the logger's level, by its number or its name."""
    logger.setLevel(level.upper() if isinstance(level, str) else level)


def get_log_level_code() -> int:
    """Return the logger's level as a number."""
    return logger.getEffectiveLevel()


def get_log_level_name() -> str:
    """Return the name of the logger's level."""
    return logging.getLevelName(get_log_level_code())
