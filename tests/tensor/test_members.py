"""Constructors, shared memory and the members of `Tensor`."""

import numpy as np
import pytest

import paddle


def described(x):
    return x.dtype.label, x.tolist()


def test_constructors():
    assert described(paddle.Tensor()) == ("float32", [])
    assert described(paddle.Tensor(2, 1)) == ("float32", [[0], [0]])
    assert described(paddle.Tensor([2, 1])) == ("float32", [2, 1])
    assert described(paddle.Tensor(np.int8([2]), paddle.CPUPlace())) == ("int8", [2])
    assert described(paddle.Tensor([2], "int8")) == ("int8", [2])
    assert described(paddle.LongTensor([1.5])) == ("int64", [1])
    assert described(paddle.BoolTensor(1, 2)) == ("bool", [[False, False]])
    assert described(paddle.FloatTensor(np.ones(1))) == ("float32", [1])
    x = paddle.Tensor(value=np.ones(1), name="x", stop_gradient=False)
    assert (x.name, x.requires_grad) == ("x", True)


def test_small_tensors_made_again_are_new_and_exact():
    paddle.zeros([2]).add_(paddle.ones([2]))
    assert described(paddle.zeros(2, 1, dtype="int8")) == ("int8", [[0], [0]])
    assert paddle.zeros([2]).tolist() == [0, 0]
    assert [np.signbit(paddle.full([], zero).item()) for zero in (0.0, -0.0)] == [False, True]
    assert paddle.ones([1], np.int64).dtype == paddle.int64
    assert described(paddle.ones([1]).half().new_full([1], 3)) == ("float16", [3])
    out = paddle.tensor.create_tensor("float32")
    assert paddle.ones(2, 1, out=out) is out and out.shape == [2, 1]


@pytest.mark.parametrize(
    "share",
    [
        paddle.from_numpy,
        lambda array: paddle.asarray(array, copy=False),
        lambda array: paddle.Tensor(array, zero_copy=True),
    ],
)
def test_arrays_are_shared(share):
    array = np.arange(6.0).reshape(2, 3)
    x = share(array[:, ::-2])
    x.scale_(2)
    array[0, 0] = 9
    assert (x + 0).tolist() == [[4, 9], [10, 6]] and array[1, 2] == 10


def test_what_cannot_be_shared_is_copied_or_refused():
    for array in np.broadcast_to(1.0, 2), np.ones(2, ">f8"), np.ones(2, "c16,f8")["f0"]:
        assert paddle.from_numpy(array).add_(paddle.ones([2])).tolist() == [2, 2]
        assert array.tolist() == [1, 1]
        with pytest.raises(ValueError, match="copy=False"):
            paddle.asarray(array, copy=False)


def test_a_mapped_file_is_never_written(tmp_path):
    path = tmp_path / "numbers"
    path.write_bytes(data := np.arange(4, dtype="float32").tobytes())
    x = paddle.MmapStorage(path, 16).get_slice("float32", 4, 6)
    assert x.scale_(2).tolist() == [2, 4] and path.read_bytes() == data
    with pytest.raises(ValueError, match="17 bytes"):
        paddle.MmapStorage(path, 17)


@pytest.mark.parametrize("is_trained", [False, True])
def test_a_detached_view_keeps_its_place_in_memory(is_trained):
    whole = paddle.arange(10.0)
    part = whole[4:].detach()
    part.stop_gradient = not is_trained
    pair = part.as_strided([2], [2], part.offset + 4)
    assert (part.offset, pair.tolist()) == (16, [5, 7])
    if is_trained:
        pair.sum().backward()
        assert part.grad.tolist() == [0, 1, 0, 1, 0, 0]
    else:
        whole[::3].detach().as_strided([2], [1]).fill_(9)
        assert whole[:3].tolist() == [9, 9, 2]


def test_every_tensor_is_dense():
    x = paddle.ones([2, 3])
    assert not (x.is_sparse() or x.is_sparse_coo() or x.is_sparse_csr())
    assert x.is_same_shape(x + 1) and not x.is_same_shape(x.T)


def test_where_the_elements_lie():
    x = paddle.zeros([3, 4], device="cpu")
    y = x[1:, ::2].T
    assert (y.strides, y.stride(-1), y.offset, y.itemsize) == ([2, 4], 4, 16, 4)
    assert y.as_strided(y.shape, y.strides, y.offset).data_ptr() == x.data_ptr() + 16
    assert y._is_shared_buffer_with(x) and not y._is_shared_buffer_with(x.clone())
    assert (x.device, x.device.type, x.get_device(), x.is_cuda) == ("cpu", "cpu", -1, False)


def test_data_changes_values_and_not_history():
    weight = paddle.create_parameter([2], "float32")
    weight.data = values = paddle.to_tensor([1.0, 2.0])
    weight.data.scale_(2)
    weight.data.scale_(1, -1)
    weight.square().sum().backward()
    assert (values.tolist(), weight.grad.tolist(), weight.is_leaf) == ([1, 3], [2, 6], True)
    paddle.optimizer.SGD(0.5, [weight]).step()
    assert weight.tolist() == [0, 0]
    weight.value().get_tensor().set(np.ones(3))
    assert described(weight) == ("float64", [1, 1, 1]) and weight.grad is None
    assert weight.requires_grad


def test_history():
    x = paddle.ones([1]).requires_grad_()
    y = x.exp()
    assert (y.grad_fn.name(), y.grad_fn.next_functions) == ("exp", [x.grad_fn])
    with pytest.raises(RuntimeError, match="requires a gradient"):
        y.apply(paddle.log)
    twin = paddle.zeros([3])
    twin.reconstruct_from_(x)
    twin.scale(2).backward()
    assert x.grad.tolist() == twin.grad.tolist() == [2]
    assert y.detach_() is y and y.grad_fn is None
    assert y.apply_(paddle.log).item() == pytest.approx(1)


def test_methods_named_after_dtypes():
    x = paddle.to_tensor([1.5])
    made = x.byte(), x.char(), x.short(), x.int(), x.long(), x.bool(), x.double(), x.cfloat()
    labels = "uint8 int8 int16 int32 int64 bool float64 complex64"
    assert [y.dtype.label for y in made] == labels.split()
    assert x.float() is x and described(x.type_as(made[0])) == ("uint8", [1])


def test_functions_are_where_paddle_keeps_them():
    from paddle.tensor.creation import diag_embed, polar
    from paddle.tensor.manipulation import gather, unique

    assert [diag_embed, polar] == [paddle.diag_embed, paddle.polar]
    assert [gather, unique] == [paddle.gather, paddle.unique]


def test_every_tensor_is_of_the_dense_type():
    assert paddle.ones([2]).type == paddle.base.core.VarDesc.VarType.DENSE_TENSOR


def test_assign_resizes_an_output_but_no_parameter():
    out = paddle.tensor.create_tensor("float32")
    assert (out.shape, out._is_initialized(), repr(out)) == ([], False, "Tensor(Not initialized)")
    assert paddle.assign(np.array([1, 2]), out) is out and out._is_initialized()
    assert described(out) == ("int64", [1, 2]) and out.shape == [2]
    assert paddle.assign(paddle.ones([3]), out).tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match="expected the shape"):
        paddle.assign(out, paddle.nn.Linear(1, 4).bias)


def test_out_writes_through_a_view_of_another_dtype_in_a_program_too():
    paddle.enable_static()
    base = paddle.zeros([2, 2], "float64")
    paddle.add(paddle.ones([2]), paddle.ones([2]), out=base[0])
    assert paddle.static.Executor().run(fetch_list=base)[0].tolist() == [[2, 2], [0, 0]]


def test_fill_constant_takes_the_dtype_before_the_value():
    assert described(paddle.tensor.fill_constant([2], "int32", 3)) == ("int32", [3, 3])
