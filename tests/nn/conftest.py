import pytest

import paddle
from paddle import static


@pytest.fixture(params=["eager", "static"])
def evaluate(request):
    """Switches to each mode, and gives a function from tensors to their arrays."""
    if request.param == "eager":
        return lambda *tensors: [x.numpy() for x in tensors]
    paddle.enable_static()

    def run(*tensors):
        executor = static.Executor()
        executor.run(static.default_startup_program())
        return executor.run(fetch_list=tensors)

    return run
