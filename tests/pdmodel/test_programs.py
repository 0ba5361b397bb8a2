"""Programs that are put together here: older forms than 2.6 writes, and files that are refused."""

import numpy as np
import pytest

import paddle
from paddle.interop.model_file.building import MOST_DEPTH
from paddle.interop.pdmodel import messages

X = np.arange(-2, 4, dtype="float32").reshape(2, 3)
KINDS = {int: (0, "int"), float: (1, "float"), str: (2, "string"), bool: (6, "bool")}


class File:
    """A program from a feed `x`, as version 2.0 wrote it. Slots begin with a capital."""

    def __init__(self, shape=(-1, 3)):
        self.message = messages.parsed(b"")
        self.blocks = [self.message.blocks.add()]
        self.declare("x", shape).add("feed", Out="x", col=0)

    def declare(self, name, shape, dtype=5, is_stored=False):
        variable = self.message.blocks[0].variables.add(name=name, is_stored=is_stored)
        variable.type.kind, variable.type.dense.tensor.dtype = 7, dtype
        variable.type.dense.tensor.shape.extend(shape)
        return self

    def add(self, op_type, **given):
        op = self.blocks[-1].ops.add(type=op_type)
        for name, value in given.items():
            if name[0].isupper() and isinstance(value, str):
                (op.outputs if name == "Out" else op.inputs).add(name=name, variables=value.split())
                declared = {x.name for x in self.message.blocks[0].variables}
                for new in set(value.split()) - declared:
                    self.declare(new, [1])
            elif isinstance(value, list):
                kind, field = KINDS[type(value[0])]
                op.attributes.add(name=name, kind=kind + 3, **{f"{field}s": value})
            else:
                kind, field = KINDS[type(value)]
                op.attributes.add(name=name, kind=kind, **{field: value})
        return self

    def enter(self, op_type, **given):
        self.add(op_type, **given)
        number = len(self.message.blocks)
        self.blocks[-1].ops[-1].attributes.add(name="sub_block", kind=8, block=number)
        self.blocks.append(self.message.blocks.add())
        return self

    def leave(self):
        self.blocks.pop()
        return self

    def load(self, folder, *fetches):
        for n, name in enumerate(fetches or ["y"]):
            self.add("fetch", X=name, col=n)
        for n, block in enumerate(self.message.blocks):
            block.number = n
        (folder / "m.pdmodel").write_bytes(self.message.SerializeToString())
        return paddle.jit.load(folder / "m")


@pytest.mark.parametrize(
    ("op_type", "attrs", "expected"),
    [
        ("reduce_sum", {"reduce_all": True, "dim": [0]}, [3]),
        ("mean", {}, [0.5]),
        ("slice", {"axes": [0, 1], "starts": [1, 2], "ends": [2, 3], "decrease_axis": [0, 1]}, [3]),
        ("isfinite", {}, [True]),
        ("isnan", {}, [False]),
        ("isinf", {}, [False]),
        ("flatten", {"axis": 0}, [X.ravel().tolist()]),
        ("relu", {"use_mkldnn": True, "op_role": 0, "out_threshold": 4.0}, X.clip(0).tolist()),
    ],
)
def test_an_op_of_an_earlier_version(op_type, attrs, expected, tmp_path):
    slot = "Input" if op_type == "slice" else "X"
    file = File().add(op_type, **{slot: "x"}, Out="y", **attrs)
    assert file.load(tmp_path)(X).tolist() == expected


def test_old_forms_of_writes_and_of_indexing(tmp_path):
    file = File().add("assign_value", Out="n", shape=[2, 1], dtype=3, int64_values=[2, 0])
    file.add("one_hot", X="n", Out="a", depth=3)
    file.add("set_value", Input="x", Out="b", axes=[1], starts=[1], ends=[3], fp32_values=[7.0])
    file.add("gather", X="x", Index="n", Out="d", axis=1, overwrite=False)
    file.add("expand_as", X="n", Target_tensor="x", Out="c")
    a, b, c, d = file.load(tmp_path, "a", "b", "c", "d")(X)
    assert a.tolist() == [[0, 0, 1], [1, 0, 0]] and b.tolist() == [[-2, 7, 7], [1, 7, 7]]
    assert c.tolist() == [[2, 2, 2], [0, 0, 0]] and d.tolist() == [[0, -2], [3, 1]]


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_pad2d_goes_from_top_to_right(mode, tmp_path):
    file = File([-1, 1, 2, 3]).add("pad2d", X="x", Out="y", paddings=[1, 0, 2, 1], mode=mode)
    assert (
        file.load(tmp_path)(X[None, None])[0, 0].tolist()
        == np.pad(X, [(1, 0), (2, 1)], mode).tolist()
    )


@pytest.mark.parametrize(("version", "expected"), [(2_005_000, 3), (3_000_000, 2)])
def test_an_op_means_what_it_did_in_the_version_that_wrote_it(version, expected, tmp_path):
    file = File().add("round", X="x", Out="y")
    file.message.version.number = version
    assert file.load(tmp_path)(X + 0.5)[1, 1] == expected


def guarded(file, condition):
    return file.enter("conditional_block", Cond=condition, is_scalar_condition=True)


def with_a_test():
    file = File().declare("c", [1], 0).add("reduce_sum", X="x", Out="total", reduce_all=True)
    file.add("fill_constant", Out="zero", shape=[1], value=0.0, dtype=5)
    return file.add("greater_than", X="total", Y="zero", Out="c")


@pytest.mark.parametrize("is_first", [False, True])
def test_a_single_element_takes_the_axes_of_the_other_way(is_first, tmp_path):
    file = with_a_test().add("fill_constant", Out="none", shape=[1, 1, 1], value=-1.0, dtype=6)
    file.add("cast", X="c", Out="mask", out_dtype=2)
    file.add("select_input", X="none x" if is_first else "x none", Mask="mask", Out="y")
    model, sign = file.load(tmp_path), 1 if is_first else -1
    assert model(sign * X).tolist() == (sign * X).tolist() and model(-sign * X).tolist() == [[-1]]


def test_ways_with_unlike_dtypes_are_not_rounded_to_fit(tmp_path):
    file = with_a_test().add("fill_constant", Out="half", shape=[1], value=0.5, dtype=5)
    file.add("cast", X="c", Out="mask", out_dtype=2)
    with pytest.raises(ValueError, match="expected one dtype"):
        file.add("select_input", X="half mask", Mask="mask", Out="y").load(tmp_path)


def test_guards_are_not_joined_across_a_change_of_their_condition(tmp_path):
    file = with_a_test().add("assign", X="x", Out="y").add("logical_not", X="c", Out="d")
    guarded(file, "c").add("scale", X="y", Out="y", scale=2.0).add("assign", X="d", Out="c").leave()
    guarded(file, "c").add("scale", X="y", Out="y", scale=3.0).leave()
    guarded(file, "d").add("scale", X="y", Out="y", scale=5.0).leave()
    model = file.load(tmp_path)
    assert model(X).tolist() == (2 * X).tolist() and model(-X).tolist() == (-5 * X).tolist()


def test_an_op_between_guards_sees_what_the_first_wrote(tmp_path):
    file = with_a_test().add("assign", X="x", Out="y")
    guarded(file, "c").add("scale", X="y", Out="y", scale=2.0).leave()
    file.add("scale", X="y", Out="y", bias=1.0)
    guarded(file, "c").add("scale", X="y", Out="y", scale=3.0).leave()
    assert file.load(tmp_path)(X).tolist() == (6 * X + 3).tolist()


def test_a_write_to_a_stored_tensor_is_kept_and_spares_earlier_reads(tmp_path):
    file = File().declare("calls", [1], is_stored=True)
    file.add("reshape2", X="calls", Out="y", shape=[1, 1]).add("increment", X="calls", Out="calls")
    paddle.save(paddle.zeros([1]), str(tmp_path / "m.pdiparams"), use_binary_format=True)
    model = file.load(tmp_path)
    assert [model(X).item() for _ in range(3)] == [0, 1, 2]


def test_a_quantised_weight_may_be_declared_as_floats(tmp_path):
    file = File().declare("w", [3], is_stored=True).add("elementwise_mul", X="x", Y="w", Out="y")
    weight = paddle.to_tensor([-128, 0, 127], "int8")
    paddle.save(weight, str(tmp_path / "m.pdiparams"), use_binary_format=True)
    assert file.load(tmp_path)(X).tolist() == (X * [-128, 0, 127]).tolist()


def test_a_size_stays_fixed_if_an_op_depends_on_it(tmp_path):
    model = File([1, 3]).add("squeeze2", X="x", Out="y").load(tmp_path)
    assert model(X[:1]).shape == [3]
    with pytest.raises(ValueError, match="expected"):
        model(X)


def test_a_variable_may_be_fetched_twice(tmp_path):
    assert [y.tolist() for y in File().load(tmp_path, "x", "x")(X)] == [X.tolist()] * 2


def test_every_unsupported_op_is_named(tmp_path):
    file = with_a_test().add("warp_drive", X="x", Out="y")
    guarded(file, "c").add("sequence_erase", X="x", Out="y").leave().enter("recurrent").leave()
    with pytest.raises(ValueError, match="not supported: recurrent, sequence_erase, warp_drive"):
        file.load(tmp_path)


@pytest.mark.parametrize(
    "extra",
    [{"Scale_out": 2.0}, {"fuse_activation": "relu"}, {"never_seen": 0}, {"ResidualData": "x"}],
)
def test_what_could_change_a_result_is_refused(extra, tmp_path):
    file = File().add("elementwise_add", X="x", Y="x", Out="y", **extra)
    with pytest.raises(
        ValueError, match=f"elementwise_add cannot be recorded.*{next(iter(extra))}"
    ):
        file.load(tmp_path)


def test_a_variable_with_no_value_is_named(tmp_path):
    with pytest.raises(ValueError, match="reads 'z' before it has a value"):
        File().add("relu", X="z", Out="y").load(tmp_path)


def test_deep_nesting_and_a_block_within_itself_are_refused(tmp_path):
    file = with_a_test()
    for _ in range(MOST_DEPTH + 1):
        guarded(file, "c")
    with pytest.raises(ValueError, match=f"nest more than {MOST_DEPTH} deep"):
        file.load(tmp_path)
    file.blocks[1].ops[0].attributes[-1].block = 1
    with pytest.raises(ValueError, match="block 1 is missing, or is used twice"):
        file.load(tmp_path)


def test_a_tensor_is_not_read_from_outside_its_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    paddle.save(paddle.zeros([1]), str(tmp_path / "w"), use_binary_format=True)
    with pytest.raises(ValueError, match="does not exist"):
        File().declare("../w", [1], is_stored=True).load(folder, "../w")
    (folder / "m.pdmodel").rename(folder / "__model__")
    with pytest.raises(ValueError, match="outside its folder"):
        paddle.jit.load(folder)


@pytest.mark.parametrize("suffix", ["pdmodel", "pdiparams"])
def test_a_file_that_is_cut_short_or_a_pointer_is_named(suffix, exports, tmp_path):
    for each in ("pdmodel", "pdiparams"):
        (tmp_path / f"m.{each}").write_bytes((exports / f"layers.{each}").read_bytes())
    whole = (path := tmp_path / f"m.{suffix}").read_bytes()
    for length in (0, 3, 40, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=rf"m\.{suffix}': it is damaged"):
            paddle.jit.load(tmp_path / "m")
    path.write_text("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n")
    with pytest.raises(ValueError, match=rf"m\.{suffix}': it is a Git LFS pointer"):
        paddle.jit.load(tmp_path / "m")
