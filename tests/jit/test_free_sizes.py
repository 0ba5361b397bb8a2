"""Python's numbers, lists and loops mean the same in a saved model as in eager mode."""

import functools
import itertools
import math

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import inference, nn
from paddle.static import InputSpec

SHAPES = (1, 9, 4), (3, 16, 4), (2, 5, 4)
MODELS, EXPORTED = [], []


def model(function):
    MODELS.append(function)
    return function


def noise(*shape):
    return np.random.default_rng(sum(shape)).standard_normal(shape).astype("float32")


def flat(results):
    return [np.asarray(x) for x in (results if isinstance(results, tuple | list) else [results])]


def check(got, expected):
    for x, y in zip(flat(got), flat(expected), strict=True):
        assert x.shape == y.shape
        np.testing.assert_allclose(x, y, rtol=1e-4, atol=1e-5)


def weights(*shape):
    return paddle.to_tensor(noise(*shape) / 2)


BLOCKS = nn.LayerList([nn.Linear(4, 4), nn.Tanh(), nn.LayerNorm(4)])
CELL, TABLE, HEAD = nn.GRUCell(4, 4), weights(7, 4), weights(4, 7)


# States that start as None


@model
def recurrent_state(x):
    state = None
    for n in range(x.shape[1]):
        output, state = CELL(x[:, n], state)
    return output, state


@model
def nested_states(x):
    states, cache = [None, None], {"keys": None}
    for step in x.transpose([1, 0, 2]):
        for depth in range(2):
            step, states[depth] = CELL(step, states[depth])
        past = cache["keys"]
        cache["keys"] = step[:, None] if past is None else paddle.concat([past, step[:, None]], 1)
    return states[1], cache["keys"]


@model
def two_steps_of_history(x):
    last = before = None
    total = paddle.zeros([4])
    for row in x[0]:
        if before is not None:
            total = total + before * last
        before, last = last, row
    return total


@model
def bound_in_the_first_turn(x):
    for n in range(x.shape[0]):
        if n == 0:  # noqa: SIM108
            joined = x[n]
        else:
            joined = paddle.concat([joined, x[n]])
    return joined


@model
def best_if_any(x):
    best = None
    for row in x[-1]:
        if row[0] > 1.2 and (best is None or row[0] > best[0]):
            best = row
    if best is None:
        return paddle.zeros([4])
    return best * 2


@model
def first_found(x):
    found, n = None, 0
    while found is None and n < x.shape[1]:
        if x[0, n, 1] > 1:
            found = x[0, n]
        n += 1
    return x[0, 0] * n if found is None else found


@model
def none_after_no_turns(x):
    total = None
    for n in range(1, x.shape[0]):
        total = x[n] if total is None else total + x[n]
    return x[0] if total is None else total


# Lists


@model
def boxes_of_each_image(x):
    boxes, counts, owners = [], [], []
    for n in range(x.shape[0]):
        kept = x[n][x[n, :, 0] > 0]
        boxes.append(kept)
        counts.append(len(kept))
        owners.append(paddle.full([kept.shape[0]], n, "int64"))
    return paddle.concat(boxes), paddle.to_tensor(counts), paddle.concat(owners), boxes[-1]


@model
def prefixes_along_an_inner_axis(x):
    parts = [x[:, :1]]
    for n in range(2, x.shape[1], 3):
        parts.append(x[:, :n] * n)
    return paddle.concat(parts, 1), paddle.concat(parts[1:], -2), parts[0]


@model
def padded_to_the_longest(x):
    rows = [image[image > 0] for image in x]
    longest = max(len(row) for row in rows)
    return paddle.stack([F.pad(row, [0, longest - len(row)]) for row in rows])


@model
def lists_in_a_dict(x):
    found = {"boxes": [], "scores": []}
    for image in x:
        chosen = image[:, 0] > 0.5
        if chosen.any():
            found["boxes"].append(image[chosen])
            found["scores"].extend([image[chosen][:, 0], image[:1, 1]])
    return paddle.concat([x[0]] + found["boxes"]), paddle.concat([x[0, 0]] + found["scores"])


@model
def tuples_in_a_list(x):
    results = []
    for n, image in enumerate(x):
        results.append((n, image[: n + 1], image.sum()))
    return paddle.concat([rows * total + n for n, rows, total in results])


@model
def a_list_as_a_queue(x):
    window = [x[0, 0], x[0, 1]]
    for row in x[0, 2:]:
        window.append(row + window[-1])
        if len(window) > 3:
            window.pop(0)
        window[-1] = window[-1] / 2
    return paddle.stack(window)


@model
def a_list_that_is_bound_anew(x):
    recent = [image[0] for image in x]
    for row in x[0]:
        recent = [*recent, row]
        if len(recent) > 3:
            recent = recent[1:]
    for n, row in enumerate(recent):
        recent[n] = row * n
    return paddle.stack(recent)


@model
def extended(x):
    rows = []
    for image in x:
        rows += [row for row in image if row.sum() > 0]
        rows.extend(row * 2 for row in image[:-3])
    return paddle.stack(rows)


def detections(image):
    found = image[image[:, 0] > 1.2]
    if not len(found):
        return None
    return found * 2


@model
def a_helper_that_may_find_nothing(x):
    results = []
    for image in x:
        found = detections(image)
        if found is not None:
            results.insert(0, found)
    results.reverse()
    return paddle.concat([x[0, :1], *results])


@model
def split_by_image(x):
    counts = [int((image[:, 0] > 0).sum()) for image in x]
    parts = paddle.split(x[x[..., 0] > 0], counts)
    scaled = [part.sum(0) * scale for part, scale in zip(parts, [2, 3, 4, 5], strict=False)]
    return functools.reduce(paddle.maximum, scaled), x.split(x.shape[1], axis=1)[-2]


@model
def labels_without_repeats(x):
    labels, before = [], None
    for step in x[0]:
        label = step.argmax().item()
        if label != before and (label not in labels or step[label] > 1):
            labels.append(label)
        before = label
    return paddle.to_tensor(labels)


@model
def repeated(x):
    once = paddle.concat([x[:1]] * x.shape[0])
    twice = paddle.concat(x.shape[0] * [x[0, :1], x[0, :2]])
    return once, twice, paddle.to_tensor([0.5] * (x.shape[1] - 6) + [2.0])


@model
def comprehensions(x):
    count, length, _ = x.shape
    pairs = [x[n, k] * k for n in range(count) for k in range(n, length, 2) if k % 3 != 1]
    nested = [paddle.stack([row.max() for row in image]) for image in x]
    lazy = (image.sum() for image in x)
    return paddle.stack(pairs), paddle.stack(nested), sum(lazy), paddle.stack(list(map(abs, x)))


@model
def any_stops_early(x):
    length = x.shape[1]
    if any(x[0, n * 2, 0] > -100 for n in range(length)) and not all(r.sum() > 1 for r in x[0]):
        return x + 1
    return x


@model
def tables_by_a_number(x):
    level = x.shape[0] - 1
    return [x, x * 2, x[:, :2]][level] * (8, 16, 32)[level] + x.shape[level]


# Loops that end early


@model
def index_after_a_break(x):
    for n in range(x.shape[1]):
        if x[0, n, 0] > 0.3:
            break
    for k in range(4):
        if x[0, 0, k] > 0:
            break
    for m, row in enumerate(x[0]):  # noqa: B007
        if row.sum() > 0.5:
            break
    return x[:, : n + 1, k:], x[:, m] * n


@model
def attention_decoder(x):
    hidden, token, steps = None, paddle.zeros([x.shape[0]], "int64"), []
    for n in range(2 * x.shape[1]):
        query = TABLE[token] if hidden is None else TABLE[token] + hidden
        context = (F.softmax(x @ query[:, :, None] / math.sqrt(x.shape[1]), 1) * x).sum(1)
        output, hidden = CELL(context, hidden)
        steps.append(output @ HEAD)
        token = steps[-1].argmax(-1)
        if n > 2 and (token == 3).all():
            break
    return paddle.stack(steps, 1)[:, : n + 1]


@model
def beam_search(x):
    beams, scores, finished = paddle.zeros([1, 1], "int64"), paddle.zeros([1]), []
    for memory in x[0]:
        totals = scores[:, None] + F.log_softmax((TABLE[beams[:, -1]] + memory) @ HEAD)
        scores, best = totals.flatten().topk(min(3, beams.shape[0] + 1))
        beams = paddle.concat([beams[best // 7], (best % 7)[:, None]], 1)
        for beam, score in zip(beams, scores, strict=True):
            if beam[-1].item() in (2, 5):
                finished.append((beam, score.item() / len(beam) ** 0.7))
    finished.append((beams[0], -99.0))
    winner = paddle.to_tensor([score for _, score in finished]).argmax().item()
    return finished[winner][0]


# Integers


@model
def slices(x):
    half, count = int(x.shape[1] / 2), (x[0, :, 0] > 0).sum().item()
    y = x * 1
    y[:, half:] = 0
    y[:, count // 2] += 1
    return x[:, :half], x[:, -min(count + 1, 3) :], x[:, :: max(half // 2, 1)], x[:, ::-half], y


@model
def roundings(x):
    length = x.shape[1]
    rows, rest = divmod(length, 4)
    sizes = [math.ceil(length / 4), math.floor(length * 0.3), round(length / 2), rows + rest]
    sizes[0] += int(np.ceil(length / 8)) + int(math.log2(length)) + math.isqrt(length)
    sizes[1] *= abs(7 - length) + 2 ** x.shape[0] + (length >> 1) + 20 % length
    return paddle.ones(sizes), x.reshape([-1, math.prod(x.shape[1:])]) / np.prod(x.shape[:2])


@model
def windows(x):
    side, image = int(math.sqrt(x.shape[1])), x[:, None]
    return (
        F.max_pool2d(image, [side, 2]),
        F.avg_pool1d(x.transpose([0, 2, 1]), side, stride=side - 1),
        F.adaptive_avg_pool2d(image, [side, 2]),
        F.interpolate(image, [round(x.shape[1] * 1.5), side]),
        F.pad(image, [side, 0, 0, math.ceil(x.shape[1] / 5) * 5 - x.shape[1]], mode="replicate"),
    )


@model
def parts(x):
    k = math.ceil(x.shape[1] * 0.3)
    first, rest = x.split([k, x.shape[1] - k], 1)
    return first, rest, x.topk(k, 1)[0], x.tile([1, k, 1]), x.roll(k, 1), paddle.arange(1, k * 3, k)


@model
def positions(x):
    k = math.ceil(x.shape[1] / 3)
    rows = paddle.stack([step * 2 for step in x.unbind(1)])
    return x[:, [0, k]], x[:, range(1, k + 2, 2)], x[:, list(range(k))], rows * len(range(2, k))


def exported_only(function):
    """Compiled code leaves such a function to Python."""
    EXPORTED.append(function)
    return function


@exported_only
def filled_by_position(x):
    states, kept = [None] * x.shape[1], [None for _ in x]
    states[0] = x[:, 0]
    for n in range(1, len(states)):
        states[n] = states[n - 1] / 2 + x[:, n]
    for n in reversed(range(x.shape[0])):
        kept[n] = x[n][x[n, :, 0] > 0]
    return paddle.stack(states, 1), states[-2], paddle.concat(kept), sum(states[1:])


@exported_only
def layers_by_a_number(x):
    for n in range(x.shape[0]):
        x = BLOCKS[n](x)
    return BLOCKS[-x.shape[0]](x)


@exported_only
def unzipped(x):
    found = map(lambda image: (image[image[:, 0] > 0], image.sum()), x)  # noqa: C417
    boxes, totals = map(list, zip(*found))  # noqa: B905
    return paddle.concat(boxes), paddle.stack(totals)


@model
def joined_in_other_ways(x):
    rows = [row[row > -1] for row in x[0]]
    images = [image * 2 for image in x]
    stacks = paddle.vstack(list(x[0])), paddle.dstack(images), paddle.column_stack(list(x[0]))
    return paddle.add_n(images), paddle.hstack(rows), paddle.hstack(images), *stacks


@model
def searched_and_sorted(x):
    counts = [int((row > 0).sum()) for row in x[0]]
    order = sorted(range(len(counts)), key=lambda n: counts[n], reverse=True)
    best = max(range(x.shape[1]), key=lambda n: float(x[0, n, 0]))
    most = max(counts[9:], default=-1)
    ends = list(itertools.accumulate(filter(None, counts)))
    del ends[0]
    ends.sort(key=lambda end: end % 3)
    found = [best, most, counts.index(max(counts)), counts.count(2)]
    return x[0][order], paddle.to_tensor(found), paddle.to_tensor(ends)


@model
def each_cell(x):
    cells = itertools.product(range(x.shape[0]), (1, 3), range(0, x.shape[1], 4))
    return paddle.stack([x[i, k, j] * j for i, j, k in cells])


@model
def methods_of_numbers(x):
    length = x.shape[1]
    scale = round(length / 7, 2) if (length**0.5).is_integer() else math.hypot(length, 3)
    sizes = (length - 1).bit_length(), math.lcm(length, 6), int(np.minimum(length, 10))
    return x * scale, paddle.to_tensor(sizes), x[:, : np.clip(length, 2, 7)]


@model
def numbers_that_are_no_tensors(x):
    half = x.shape[1] / 2
    noise = paddle.normal(half, 0.0, [3]) + paddle.randint(x.shape[0], x.shape[0] + 1, [3])
    return noise, paddle.randperm(x.shape[1]).sort(), paddle.full([2], half > 4)


@model
def computed_factors(x):
    image, factor = x.transpose([0, 2, 1]).unsqueeze(3).tile([1, 1, 1, 3]), min(x.shape[0], 2)
    windows = F.unfold(image, [2, 1], strides=factor, dilations=factor)
    return F.pixel_shuffle(image, factor), F.temporal_shift(image, x.shape[0]), windows


@model
def divided_by_a_remainder(x):
    count = x.shape[1] % 7
    return x[:, : x.shape[1] // count].transpose([1, 0, 2])[0]


@exported_only
def messages_with_sizes(x):
    assert x.shape[1] < 99, "%d tokens are too many" % x.shape[1]  # noqa: UP031
    if x.shape[0] > 99:
        raise ValueError(f"{x.shape[0]:d} images of {x.shape[1] / 2:.1f} pairs")
    return x * (hasattr(x.shape[1] / 2, "shape") + np.isscalar(x.shape[0]))


@pytest.mark.parametrize("function", MODELS + EXPORTED, ids=lambda function: function.__name__)
def test_a_saved_model_does_what_eager_code_does(function, tmp_path):
    paddle.jit.save(function, path := str(tmp_path / "m"), [InputSpec([None, None, 4])])
    loaded, predictor = paddle.jit.load(path), inference.create_predictor(inference.Config(path))
    for shape in SHAPES:
        expected = function(x := paddle.to_tensor(noise(*shape)))
        check(loaded(x), expected)
        check(predictor.run([x]), expected)


def slope(function, values):
    x = paddle.to_tensor(values, stop_gradient=False)
    results = function(x)
    parts = results if isinstance(results, tuple) else [results]
    (sum(y.astype("float32").square().sum() for y in parts) + x.sum()).backward()
    return [*parts, x.grad]


@pytest.mark.parametrize("function", MODELS, ids=lambda function: function.__name__)
def test_so_does_compiled_code_with_sizes_that_depend_on_data(function):
    def trimmed(x):
        return function(x[: (x[:, 0, 0] < 50).sum().item(), : int((x[0, :, 0] < 50).sum())])

    compiled = paddle.jit.to_static(trimmed, full_graph=True)
    for count, length, _ in SHAPES[1:]:
        values = noise(3, 16, 4)
        values[count:] = values[:, length:] = 99
        check(slope(compiled, values), slope(trimmed, values))


@pytest.mark.parametrize("function", MODELS, ids=lambda function: function.__name__)
def test_so_does_compiled_code_with_sizes_that_change(function):
    compiled = paddle.jit.to_static(function, full_graph=function is not searched_and_sorted)
    for values in (noise(*shape) for shape in (*SHAPES[1:], (3, 11, 4), (2, 9, 4))):
        check(slope(compiled, values), slope(function, values))


def saved(function, folder, *specs):
    paddle.jit.save(function, folder / "m", list(specs))
    return paddle.jit.load(folder / "m")


def outcome(function, x):
    try:
        return np.asarray(function(x)).item()
    except (ArithmeticError, ValueError) as error:
        return type(error)


ON_INTEGERS = [
    lambda x: 1 << x.item(),
    lambda x: 5 >> x.item(),
    lambda x: x.item() + 1,
    lambda x: -x.item(),
    lambda x: abs(x.item()),
    lambda x: x.item() * 3 - 2,
    lambda x: x.item() ** 3,
    lambda x: x.item() // -1,
    lambda x: divmod(7, x.item())[1],
    lambda x: math.isqrt(x.item() % 2**62),
    lambda x: math.gcd(x.item() % 1000, 12),
]
ON_FLOATS = [
    lambda x: int(x),
    lambda x: math.ceil(x.item()),
    lambda x: round(x.item()),
    lambda x: 1 / float(x),
    lambda x: x.item() ** -1,
    lambda x: x.item() ** 40,
    lambda x: math.sqrt(x.item()),
    lambda x: math.log(x.item(), 2),
    lambda x: math.exp(x.item()),
]
INTEGERS = 0, 3, -2, 62, 70, 2**62 - 1, 2**63 - 1, -(2**63)
FLOATS = 0.0, 0.5, 1.5, -2.5, 1e30, math.inf, math.nan


@pytest.mark.parametrize("function", ON_INTEGERS + ON_FLOATS)
def test_numbers_are_pythons_or_else_raise(function, tmp_path):
    values, dtype = (INTEGERS, "int64") if function in ON_INTEGERS else (FLOATS, "float64")
    paddle.set_default_dtype("float64")
    loaded = saved(function, tmp_path, InputSpec([], dtype))
    for value in values:
        x = paddle.to_tensor(value, dtype)
        is_huge_shift = function is ON_INTEGERS[0] and value > 100
        expected = OverflowError if is_huge_shift else outcome(function, x)
        if type(expected) is int and not -(2**63) <= expected < 2**63:
            expected = OverflowError
        is_float = type(expected) is float
        assert outcome(loaded, x) == (
            pytest.approx(expected, nan_ok=True) if is_float else expected
        )


def test_numbers_from_tolist_and_numbers_as_tensors(tmp_path):
    def cropped(x, size):
        height, width = size.tolist()
        total = sum(x[0, :, 0].tolist())
        return x[:, :height, :width] * total, paddle.gather(x, height - 2, 1)

    loaded = saved(cropped, tmp_path, InputSpec([None, None, 4]), InputSpec([2], "int32"))
    x, size = weights(2, 5, 4), paddle.to_tensor([3, 2], "int32")
    check(loaded(x, size), [x[:, :3, :2] * x[0, :, 0].sum(), x[:, 1]])


def test_a_buffer_that_counts_is_read_at_each_run(tmp_path):
    class Stream(nn.Layer):
        def forward(self, x):
            part = x[: self.seen] + x[self.seen]
            self.seen += 1
            return part

    net = Stream()
    net.register_buffer("seen", paddle.to_tensor(1))
    loaded, x = saved(net, tmp_path, InputSpec([None])), paddle.arange(5.0)
    assert [loaded(x).tolist() for _ in range(3)] == [[1], [2, 3], [3, 4, 5]]


def test_lists_and_states_that_a_run_cannot_use_raise(tmp_path):
    def stacked(x):
        return paddle.stack([row[row > 0] for row in x])

    loaded = saved(stacked, tmp_path, InputSpec([None, 2]))
    assert loaded(paddle.to_tensor([[1.0, 0], [0, 2]])).tolist() == [[1], [2]]
    with pytest.raises(ValueError, match="stack: got tensors that differ along axis 0"):
        loaded(paddle.to_tensor([[1.0, 0], [3, 2]]))
    with pytest.raises(UnboundLocalError):
        saved(recurrent_state, tmp_path, InputSpec([1, None, 4]))(paddle.ones([1, 0, 4]))


def test_rounding_to_places_is_pythons(tmp_path):
    paddle.set_default_dtype("float64")
    loaded = saved(lambda x: round(x.item(), 2), tmp_path, InputSpec([], "float64"))
    for value in (*(n / 1000 for n in range(-25, 2700, 10)), 0.125, 0.375, 1e300, math.inf):
        assert loaded(paddle.to_tensor(value, "float64")).item() == round(value, 2)


def leaves_a_gap(x):
    rows = [None] * x.shape[0]
    for n in range(2):
        rows[-n] = x[0]
    return paddle.stack(rows)


@pytest.mark.parametrize(
    "function, count, message",
    [
        (lambda x: x.squeeze(), 1, "name the axes"),
        (lambda x: paddle.stack([row * 2 for row in x[1:]]), 1, "empty list"),
        (lambda x: paddle.concat([row * 2 for row in x[1:]]), 1, "empty list"),
        (lambda x: paddle.randint(1, x.shape[0], [0]), 1, "empty range"),
        (leaves_a_gap, 3, "still None"),
    ],
)
def test_a_run_raises_where_it_cannot_do_as_eager_code(function, count, message, tmp_path):
    loaded = saved(function, tmp_path, InputSpec([None, 3]))
    check(loaded(weights(2, 3)), function(weights(2, 3)))
    with pytest.raises((ValueError, TypeError), match=message):
        loaded(weights(count, 3))


def test_a_write_to_an_input_reaches_the_caller(tmp_path):
    def step(x, cache):
        cache[1:] += x.sum()
        return x * 2

    loaded = saved(step, tmp_path, InputSpec([None]), InputSpec([None]))
    predictor = inference.create_predictor(inference.Config(str(tmp_path / "m")))
    x, cache = paddle.ones([2]), paddle.zeros([3])
    for n, run in enumerate([loaded, loaded, lambda *xs: predictor.run(xs)[0]], 1):
        assert run(x, cache).tolist() == [2, 2]
        assert cache.tolist() == [0, 2 * n, 2 * n]


def test_each_image_may_have_filters_of_its_own(tmp_path):
    def correlated(x):
        merged = x.reshape([1, -1, x.shape[2]])
        return F.conv1d(merged, x[:, :, :2], groups=x.shape[0])

    loaded = saved(correlated, tmp_path, InputSpec([None, None, 4]))
    for shape in SHAPES:
        check(loaded(weights(*shape)), correlated(weights(*shape)))


def returns_a_list(x):
    return [row * 2 for row in x]


def reads_an_array(x):
    return x * x.numpy().sum()


def looks_up_a_size(x):
    return x * {1: 2.0}[x.shape[0]]


def sorts_rows(x):
    return sorted(x)[0]


def looks_up_the_text_of_a_size(x):
    return x * {"size1": 2.0}.get(f"size{x.shape[0]}", 1.0)


def may_give_none(x):
    return x if x.sum() > 0 else None


@pytest.mark.parametrize(
    "function",
    [
        returns_a_list,
        reads_an_array,
        looks_up_a_size,
        sorts_rows,
        may_give_none,
        looks_up_the_text_of_a_size,
    ],
)
def test_a_refusal_has_the_users_line(function, tmp_path):
    first = function.__code__.co_firstlineno
    line = rf'test_free_sizes.py", line ({first}|{first + 1})'
    with pytest.raises((ValueError, TypeError, RuntimeError), match=line):
        saved(function, tmp_path, InputSpec([None, 2]))
    assert not list(tmp_path.iterdir())
