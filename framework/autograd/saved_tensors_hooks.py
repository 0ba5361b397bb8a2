"""Control over how tensors wait for backward."""

from contextvars import Token
from typing import Any

from paddle.engine import SAVE_HOOKS, Hook


class saved_tensors_hooks:
    """In this block, backward keeps `pack_hook(tensor)` and gets the tensor from `unpack_hook`.

    A Program saves nothing between calls, so only eager mode uses the hooks.
    """

    def __init__(self, pack_hook: Hook, unpack_hook: Hook) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook
        self._tokens: list[Token[Any]] = []

    def __enter__(self) -> None:
        self._tokens.append(SAVE_HOOKS.set((self.pack_hook, self.unpack_hook)))

    def __exit__(self, *_: object) -> None:
        SAVE_HOOKS.reset(self._tokens.pop())
