import numpy as np

import paddle
from paddle import static


def test_zeroing_the_generated_variables_starts_the_count_afresh():
    paddle.enable_static()
    try:
        main, startup, scope = static.Program(), static.Program(), static.Scope()
        with static.program_guard(main, startup), paddle.utils.unique_name.guard():
            chances, labels = static.data("p", [2, 1]), static.data("y", [2, 1], "int64")
            area, *_ = static.auc(chances, labels)
        executor = static.Executor()
        executor.run(startup, scope=scope)

        def run(*truth):
            feed = {"p": np.float32([[0.2], [0.8]]), "y": np.int64(truth)[:, None]}
            return executor.run(main, feed, [area], scope=scope)[0]

        assert (run(1, 0), run(0, 1)) == (0, 0.5)
        for n in range(4):
            tensor = scope.find_var(f"_generated_var_{n}").get_tensor()
            tensor.set(np.zeros(tensor._get_dims(), "int64"), paddle.CPUPlace())
        assert run(0, 1) == 1
    finally:
        paddle.disable_static()
