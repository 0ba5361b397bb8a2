import contextlib
import dataclasses
import functools
import io
import warnings

import numpy as np
import pytest

import paddle


def described(x):
    """A value as plain data that tells its types, with numbers rounded."""
    if isinstance(x, paddle.Tensor):
        return np.round(x.numpy().astype(float), 4).tolist(), x.dtype, x.stop_gradient
    if isinstance(x, dict | list | tuple) or dataclasses.is_dataclass(x):
        items = x.items() if isinstance(x, dict) else x if isinstance(x, list | tuple) else ()
        own = getattr(x, "__dict__", {})
        return type(x).__name__, list(map(described, [*items, *own.items()]))
    return repr(x)


def outcome(script, compiled):
    paddle.seed(0)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        return list(map(described, script(compiled))), printed.getvalue()


@pytest.fixture
def agrees():
    """Check that a script yields and prints the same with `to_static` as without it.

    The script takes the decorator. With `falls_back`, it has to warn; otherwise to compile whole.
    """

    def check(script, falls_back=False):
        expected = outcome(script, lambda function: function)
        assert expected[0]
        compiled = functools.partial(paddle.jit.to_static, full_graph=not falls_back)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", paddle.jit.FallbackWarning)
            assert outcome(script, compiled) == expected
        reasons = [str(x.message) for x in caught if x.category is paddle.jit.FallbackWarning]
        assert bool(reasons) == falls_back, reasons

    return check
