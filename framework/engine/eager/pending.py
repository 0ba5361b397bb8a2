"""What eager mode knows of the ops that have been put off. `capture/deferring.py` has the rest."""

from typing import Any


class _Pending:
    #: The ops that have not run yet, if there are any.
    segment: Any = None
    #: Whether any op may be put off.
    is_on = False


PENDING = _Pending()


def settle(changed: Any = None) -> None:
    """Run the ops that wait, or only if they may read a tensor that is about to change."""
    if (segment := PENDING.segment) and (changed is None or segment.may_read(changed)):
        segment.run(loses_input=changed is not None)
