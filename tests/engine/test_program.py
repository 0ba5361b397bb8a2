"""Recording, running, cloning and pickling Programs."""

import copy
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import paddle
import paddle.nn.functional as F
from paddle import ops, static


@pytest.fixture(autouse=True)
def static_mode(fresh_process_state):
    paddle.enable_static()


def run(fetches, program=None, **feed):
    return static.Executor().run(program, feed, fetches)


def ones(*shape):
    return np.ones(shape, np.float32)


def regression():
    x = static.data("x", [None, 3])
    layer = paddle.nn.Linear(3, 1)
    loss = (F.dropout(layer(x), 0.5) ** 2).mean()
    paddle.optimizer.SGD(0.1).minimize(loss)
    run([], static.default_startup_program())
    return layer, loss


def test_unknown_sizes_have_arithmetic():
    x = static.data("x", [None, 4, None])
    flat = ops.reshape(x, (-1, 2))
    joined = paddle.concat([flat, flat[1:]])
    assert (x.shape, joined.shape) == ([-1, 4, -1], [-1, 2])
    assert ops.reshape(x, (x.dims[0], x.dims[2], -1)).shape == [-1, -1, 4]
    for rows, columns in (1, 1), (5, 3):
        got, mean = run([joined, x.mean()], x=ones(rows, 4, columns))
        assert got.shape == (4 * rows * columns - 1, 2) and mean == 1


@pytest.mark.parametrize(("left", "right"), [(3, 3), (1, 3), (3, 1), (1, 1), (0, 1), (0, 0)])
def test_gradients_are_right_whichever_unknown_size_broadcasts(left, right):
    x, y = static.data("x", [None, 2]), static.data("y", [None, 2])
    x.stop_gradient = y.stop_gradient = False
    dx, dy = run(static.gradients((x * y).sum(), [x, y]), x=ones(left, 2), y=ones(right, 2))
    (rows,) = np.broadcast_shapes(left, right)
    assert_array_equal(dx, ones(left, 2) * (rows if left == 1 else 1), strict=True)
    assert_array_equal(dy, ones(right, 2) * (rows if right == 1 else 1), strict=True)


def test_a_shape_that_depends_on_the_data():
    x = static.data("x", [None])
    x.stop_gradient = False
    positive = x[x > 0]
    mean = positive[positive < 5].mean()
    fetches = [mean, *static.gradients(mean, x)]
    got = run(fetches, x=np.float32([1, -1, 3, 9]))
    assert got[0] == 2 and got[1].tolist() == [0.5, 0, 0.5, 0]
    assert run(fetches, x=np.float32([4]))[0] == 4


def test_faults_show_when_recording():
    x = static.data("x", [None, 3])
    with pytest.raises(ValueError, match=r"\(InvalidArgument\) matmul.*3 and 4"):
        x @ paddle.ones([4, 2])
    with pytest.raises(TypeError, match=r"softmax.*int32.*float32"):
        F.softmax(x.astype("int32"))
    for read in (bool, float, np.asarray, lambda value: value.numpy()):
        with pytest.raises(TypeError, match="fetch_list"):
            read(x.sum())
    with static.program_guard(static.Program()), pytest.raises(ValueError, match="another Program"):
        x + 1
    paddle.disable_static()
    with pytest.raises(TypeError, match="enable_static"):
        x + 1


def test_faults_at_run_time_name_the_recording_line():
    x, index = static.data("x", [None]), static.data("index", [None], "int64")
    total, picked = x + index, x[index]
    with pytest.raises(ValueError, match=r"add.*\[2\] and \[3\]") as shapes:
        run([total], x=ones(2), index=[0, 0, 0])
    with pytest.raises(IndexError, match="got index 2") as bounds:
        run([picked], x=ones(2), index=[0, 2])
    assert __file__ in shapes.value.__notes__[-1] and __file__ in bounds.value.__notes__[-1]


def test_bad_feeds_are_named():
    y = static.data("image", [None, 3]) * 2
    static.data("unneeded", [1])
    with pytest.raises(ValueError, match="'image' is missing"):
        run([y])
    for wrong in ones(2, 4), ones(3), np.ones((2, 3)):
        with pytest.raises(ValueError, match=r"'image' is float.*expected float32\[-1, 3\]"):
            run([y], image=wrong)
    with pytest.warns(UserWarning, match="imgae"):
        assert run([y], image=ones(1, 3), imgae=0)[0].sum() == 6


def test_feeds_of_any_layout_are_read_and_never_written_or_returned():
    x = static.data("x", [None, 40])
    x[0] = 5
    data = np.arange(1600, dtype=np.float32).reshape(40, 40)
    unaligned = np.frombuffer(b"\0" + data.tobytes(), np.float32, offset=1).reshape(40, 40)
    for fed in data, data.T, data[::-2], data.astype(">f4"), unaligned:
        before, (first, second) = fed.copy(), run([x, x], x=fed)
        assert_array_equal(first[1:], fed[1:])
        assert (first[0] == 5).all() and (fed == before).all()
        assert not np.shares_memory(first, second)


def test_parameters_live_in_a_scope():
    layer, loss = regression()
    with static.scope_guard(static.Scope()), pytest.raises(RuntimeError, match="startup"):
        run([loss], x=ones(4, 3))
    variable = static.global_scope().find_var(layer.weight.name).get_tensor()
    variable.set(ones(3, 1), paddle.CPUPlace())
    (fetched,) = run([layer.weight], x=ones(16, 3))
    assert (fetched < 1).all()
    assert_array_equal(fetched, np.array(variable))
    run([], x=ones(16, 3))
    assert (fetched != np.array(variable)).all()
    variable.set(ones(3, 2))
    with pytest.raises(ValueError, match=r"is float32\[3, 2\]"):
        run([], x=ones(16, 3))


def test_a_failed_run_updates_nothing():
    x, label = static.data("x", [2, 3]), static.data("label", [2], "int64")
    layer = paddle.nn.Linear(3, 4)
    paddle.optimizer.Adam().minimize(layer(x).sum())
    late = layer(x)[label]
    run([], static.default_startup_program())
    before = np.array(static.global_scope().find_var(layer.weight.name))
    with pytest.raises(IndexError):
        run([late], x=ones(2, 3), label=[0, 9])
    assert_array_equal(static.global_scope().find_var(layer.weight.name), before)


def test_updates_that_read_each_other_see_the_old_values():
    first = paddle.nn.initializer.Assign(np.arange(40_000, dtype=np.float32).reshape(200, 200))
    a, b = (paddle.create_parameter([200, 200], "float32", default_initializer=first) for _ in "ab")
    with paddle.no_grad():
        a[...], b[...] = b.T + 1, a * 2
    run([], static.default_startup_program())
    (start,) = run([a], static.Program())
    got = run([a, b])
    assert_array_equal(got[0], start.T + 1)
    assert_array_equal(got[1], start * 2)


def test_a_clone_for_test_neither_drops_out_nor_updates():
    layer, loss = regression()
    test = static.default_main_program().clone(for_test=True)
    results = [run([loss, layer.weight], test, x=ones(9, 3)) for _ in range(2)]
    assert_allclose([value for value, _ in results], results[0][1].sum() ** 2, rtol=1e-5)
    with static.program_guard(test):
        doubled = loss * 2
    assert_allclose(run([doubled], test, x=ones(9, 3))[0], 2 * results[0][0])
    with pytest.raises(ValueError, match="another Program"):
        run([doubled], x=ones(9, 3))


@pytest.mark.parametrize("duplicate", [lambda x: pickle.loads(pickle.dumps(x)), copy.deepcopy])
def test_a_copied_program_trains_alike(duplicate):
    _, loss = regression()
    original = static.default_main_program(), static.default_startup_program(), loss
    curves = []
    for main, startup, fetched in original, duplicate(original):
        paddle.seed(1)
        run([], startup)
        curves.append([run([fetched], main, x=ones(8, 3))[0] for _ in range(3)])
    assert curves[0] == curves[1] and len(set(map(float, curves[0]))) == 3


def test_a_long_program_needs_no_recursion():
    x = y = static.data("x", [3])
    x.stop_gradient = False
    for _ in range(3000):
        y = (y + 1).reshape([3])
    program, fetches = pickle.loads(pickle.dumps((y._recorder, [y, *static.gradients(y, x)])))
    assert [a.tolist() for a in run(fetches, program, x=ones(3))] == [[3001] * 3, [1] * 3]


def test_printing_shows_a_composite_as_one_op():
    F.softmax(static.data("x", [None, 3]))
    assert str(static.default_main_program()).splitlines()[1:-1] == [
        "    %x: float32[x.0, 3] = data()",
        "    %1: float32[x.0, 3] = softmax(%x, axis=(1,))",
    ]


def test_random_ops_draw_afresh_and_as_in_eager_mode():
    def draw():
        return [paddle.rand([5]), paddle.rand([5]), F.dropout(paddle.ones([50_000]))]

    fetches = draw()
    paddle.seed(3)
    recorded = run(fetches) + run(fetches)
    paddle.disable_static()
    paddle.seed(3)
    for got, expected in zip(recorded, draw() + draw(), strict=True):
        assert_array_equal(got, expected.numpy())
    assert len({array.tobytes() for array in recorded}) == 6


def test_a_layer_built_eagerly_trains_in_a_program():
    paddle.disable_static()
    layer = paddle.nn.Linear(3, 1, paddle.nn.initializer.Constant(1))
    with static.program_guard(main := static.Program()):
        paddle.optimizer.SGD(0.5).minimize(layer(static.data("x", [1, 3])).sum())
    run([], main, x=ones(1, 3))
    assert layer.weight.tolist() == [[0.5]] * 3


def test_the_default_dtype_is_that_of_the_recording():
    paddle.set_default_dtype("float64")
    third = static.data("x", [], "int64") / 3
    paddle.set_default_dtype("float32")
    assert run([third], x=1)[0] == 1 / 3


def test_guards_belong_to_their_thread():
    paddle.disable_static()
    seen = []
    with static.program_guard(static.Program()):
        thread = threading.Thread(target=lambda: seen.append(paddle.ones([1]).tolist()))
        thread.start()
        thread.join()
        assert not paddle.in_dynamic_mode()
        paddle.disable_static()
        assert paddle.in_dynamic_mode()
    assert seen == [[1]]


def test_sizes_that_build_on_each_other_stay_cheap():
    y = static.data("x", [None])
    for _ in range(300):
        y = paddle.maximum(y[1:], y[:-1])
    assert run([y], x=np.arange(302, dtype="f"))[0].tolist() == [300, 301]


def test_a_size_that_depends_on_the_data_can_be_used_alone():
    x = static.data("x", [None])
    kept = x
    for least in range(3):
        kept = kept[kept > least] + 0.5
    got = run([paddle.shape(kept), x.sum() / x[x > 0].dims[0]], x=[-1, 1, 2, 4])
    assert (got[0].tolist(), got[1]) == ([2], 2)


def test_writing_to_a_tensor_that_is_also_used_through_an_eager_view_is_refused():
    paddle.disable_static()
    whole = paddle.zeros([3])
    part = whole[:2]
    with static.program_guard(main := static.Program()):
        whole.add_(1)
        stale, fresh = part * 1, whole[:2] * 1
    assert run([fresh], main)[0].tolist() == part.tolist() == [1, 1]
    with pytest.raises(ValueError, match="shares memory"):
        run([stale], main)


def test_a_clone_for_test_keeps_gradients_that_the_model_uses():
    x = static.data("x", [1, 3])
    x.stop_gradient = False
    layer = paddle.nn.Linear(3, 1, paddle.nn.initializer.Constant(2))
    loss = static.gradients(layer(x), x)[0].sum()
    loss.name = "loss"
    paddle.optimizer.SGD(1).minimize(loss)
    run([], static.default_startup_program())
    test = static.default_main_program().clone(for_test=True)
    assert run(["loss"], test, x=ones(1, 3)) == run(["loss"], test, x=ones(1, 3)) == [6]


def test_programs_and_scopes_list_what_they_hold():
    layer, _ = regression()
    main, scope = static.default_main_program(), static.global_scope()
    names = [layer.weight.name, layer.bias.name]
    assert [x.name for x in main.list_vars()] == ["x", *names]
    assert main.global_block().ops[0].name() == "pd_op.linear"
    scope.erase(names[:1])
    assert scope.local_var_names() == names[1:]


def test_arrays_that_were_given_may_change_afterwards():
    array, executor = np.ones(2, "float32"), static.Executor()
    x, p = paddle.zeros([2]), paddle.create_parameter([2], "float32")
    x.set_value(array)
    executor.run(static.default_startup_program())
    variable = static.global_scope().find_var(p.name).get_tensor()
    variable.set(array)
    (before,) = executor.run(fetch_list=[p])
    array += 1
    assert_array_equal(executor.run(fetch_list=[x + p])[0], [2, 2])
    variable.set(array)
    assert_array_equal([before, executor.run(fetch_list=[p])[0]], [[1, 1], [2, 2]])
