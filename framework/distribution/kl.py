"""The Kullback-Leibler divergence, with a rule for each pair of classes."""

from collections.abc import Callable
from typing import Any

from paddle.devices.errors import invalid_type
from paddle.engine import Tensor

Rule = Callable[[Any, Any], Tensor]

_RULES: dict[tuple[type, type], Rule] = {}


def register_kl(cls_p: type, cls_q: type) -> Callable[[Rule], Rule]:
    """Make the decorated function the divergence for two classes and their subclasses."""
    from .distribution import Distribution  # which imports this module

    if not all(isinstance(cls, type) and issubclass(cls, Distribution) for cls in (cls_p, cls_q)):
        raise invalid_type(f"register_kl: got {cls_p} and {cls_q}, expected Distribution classes")

    def register(rule: Rule) -> Rule:
        _RULES[cls_p, cls_q] = rule
        return rule

    return register


def no_rule(p: Any, q: Any) -> NotImplementedError:
    return NotImplementedError(
        f"kl_divergence: got a {type(p).__name__} and a {type(q).__name__}, which have no rule; "
        "add one with register_kl"
    )


def kl_divergence(p: Any, q: Any) -> Tensor:
    """KL(p || q), by the rule for the nearest class of `p`, and then the nearest of `q`."""
    for pair in ((first, second) for first in type(p).__mro__ for second in type(q).__mro__):
        if pair in _RULES:
            return _RULES[pair](p, q)
    raise no_rule(p, q)
