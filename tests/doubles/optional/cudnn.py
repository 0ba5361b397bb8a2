"""A strict test double of the few calls of cuDNN Frontend 1.35 that the back end makes.

It refuses to build a plan unless every engine that rounds early or does not repeat is deselected.
"""

import enum
import itertools
import math

import ml_dtypes
import numpy as np
from cupy.cuda import memory, runtime, stream
from cupy.double import Misuse

data_type = enum.Enum("data_type", "HALF BFLOAT16 FLOAT DOUBLE")
heur_mode = enum.Enum("heur_mode", "A B FALLBACK")
diagonal_alignment = enum.Enum("diagonal_alignment", "TOP_LEFT BOTTOM_RIGHT")
numerical_note = enum.Enum(
    "numerical_note",
    "TENSOR_CORE DOWN_CONVERT_INPUTS REDUCED_PRECISION_REDUCTION FFT NONDETERMINISTIC WINOGRAD",
)
_TYPES = np.float16, ml_dtypes.bfloat16, np.float32, np.float64
_DTYPES = dict(zip(data_type, map(np.dtype, _TYPES), strict=True))
_STAGES = "validate build_operation_graph create_execution_plans check_support build_plans"
_WORKSPACE = 1000


class cudnnGraphNotSupportedError(Exception):
    pass


def _require(condition, reason, error=Misuse):
    if not condition:
        raise error(reason)


def _supported(condition, reason):
    _require(condition, reason, cudnnGraphNotSupportedError)


class Handle:
    def __init__(self):
        self.device, self.stream = runtime.getDevice(), 0

    def _queue(self):
        _require(self.device == runtime.getDevice(), "the handle is another device's")
        _require(self.stream == stream.get_current_stream().ptr, "not the current stream")
        return stream.get_current_stream()


def backend_version():
    return 91902


def create_handle():
    return Handle()


def set_stream(handle, stream):
    handle.stream = stream


class Tensor:
    def __init__(self, dim, stride, data_type, is_virtual=False, is_pass_by_value=False):
        self.dim, self.stride, self.data_type = dim, stride, data_type
        self.is_virtual, self.is_pass_by_value = is_virtual, is_pass_by_value

    def get_dim(self):
        return list(self.dim)

    def _set(self, **facts):
        vars(self).update(facts)
        return self

    def set_output(self, value):
        return self._set(is_virtual=not value)

    def set_dim(self, dim):
        return self._set(dim=dim)

    def set_stride(self, stride):
        return self._set(stride=stride)

    def set_data_type(self, dtype):
        return self._set(data_type=dtype)

    def _lies_in(self, order):
        sizes = [self.dim[axis] for axis in order]
        return all(self.stride[axis] == math.prod(sizes[n + 1 :]) for n, axis in enumerate(order))

    def _at(self, address):
        dtype = _DTYPES[self.data_type]
        size = math.prod(self.dim) * dtype.itemsize
        strides = [step * dtype.itemsize for step in self.stride]
        if self.is_pass_by_value:
            _require(not memory._blocks_at([address]), "a value is on the device")
        else:
            _check_memory(address, size)
        array = np.ndarray(self.dim, dtype, memory._bytes_at(address, size), strides=strides)
        return array.copy() if self.is_pass_by_value else array


def _check_memory(address, size):
    _require(type(address) is int and address % 16 == 0, "an address is misaligned")
    blocks = memory._blocks_at([address])
    _require(blocks, "an address is not in device memory")
    blocks[0].check_usable("cuDNN")
    _require(address + size <= blocks[0].ptr + blocks[0].asked, "a tensor overruns its allocation")


class _Window:
    def __init__(self, *, pre_padding, post_padding, stride, dilation):
        _supported(len(stride) in (2, 3), "a convolution is 2-D or 3-D")
        _require(min(pre_padding + post_padding) >= 0, "negative padding")
        _require(pre_padding == post_padding, "some engines are wrong with uneven padding")
        self.axes = list(zip(pre_padding, post_padding, stride, dilation, strict=True))

    def result(self, image, weight):
        rows = zip(image[2:], weight[2:], self.axes, strict=True)
        steps = [(n + a + b - (k - 1) * d - 1) // s + 1 for n, k, (a, b, s, d) in rows]
        return [image[0], weight[0], *steps]

    def check(self, x, w, y):
        groups, rest = divmod(x.dim[1], w.dim[1])
        _require(not rest and not w.dim[0] % groups, "the channels do not divide into groups")
        _require(y.dim == self.result(x.dim, w.dim), f"dims {x.dim}, {w.dim} and {y.dim}")
        orders = range(len(x.dim)), (0, *range(2, len(x.dim)), 1)
        _require(any(all(t._lies_in(o) for t in (x, w, y)) for o in orders), "mixed layouts")

    def terms(self, x, w, y):
        """Views of the three arrays, of shapes [N, C], [K, C] and [N, K], for each product."""
        inputs, groups = w.shape[1], x.shape[1] // w.shape[1]
        outputs = len(w) // groups
        for step, tap in itertools.product(np.ndindex(y.shape[2:]), np.ndindex(w.shape[2:])):
            rows = zip(step, tap, self.axes, strict=True)
            at = [n * s + k * d - a for n, k, (a, _, s, d) in rows]
            if all(0 <= n < size for n, size in zip(at, x.shape[2:], strict=True)):
                for group in range(groups):
                    read, made = (slice(group * n, (group + 1) * n) for n in (inputs, outputs))
                    yield x[:, read, *at], w[made, :, *tap], y[:, made, *step]


def _stage(method):
    """Each step of building comes once, in its turn."""

    def checked(self, *args):
        _require(self._stages[:1] == [method.__name__], f"{method.__name__} is out of turn")
        self._handle._queue()
        method(self, *args)
        del self._stages[0]

    return checked


class pygraph:
    def __init__(self, *, io_data_type, intermediate_data_type, compute_data_type, handle):
        wide = data_type.DOUBLE if io_data_type is data_type.DOUBLE else data_type.FLOAT
        _require(intermediate_data_type is compute_data_type is wide, "it accumulates too narrowly")
        self._io, self._handle, self._stages = io_data_type, handle, _STAGES.split()
        self._tensors, self._engines, self._results, self._single = [], [], [], None

    def tensor(self, *, dim, stride, data_type=None, is_pass_by_value=False):
        self._tensors.append(Tensor(dim, stride, data_type or self._io, False, is_pass_by_value))
        return self._tensors[-1]

    def _result(self, dim):
        self._tensors.append(Tensor(dim, None, None, is_virtual=True))
        self._results.append(self._tensors[-1])
        return self._tensors[-1]

    def _convolve(self, window, tensors, add_term):
        def compute(arrays):
            for views in window.terms(*(arrays[tensor] for tensor in tensors)):
                add_term(*views)

        self._check, self._compute = lambda: window.check(*tensors), compute
        return self._tensors[-1]

    def conv_fprop(self, image, weight, **attrs):
        window = _Window(**attrs)
        tensors = image, weight, self._result(window.result(image.dim, weight.dim))
        return self._convolve(window, tensors, lambda x, w, y: np.add(y, x @ w.T, out=y))

    def conv_dgrad(self, loss, filter, **attrs):
        tensors = self._result([]), filter, loss
        return self._convolve(_Window(**attrs), tensors, lambda x, w, y: np.add(x, y @ w, out=x))

    def conv_wgrad(self, image, loss, **attrs):
        tensors = image, self._result([]), loss
        return self._convolve(_Window(**attrs), tensors, lambda x, w, y: np.add(w, y.T @ x, out=w))

    def _attention(self, q, k, v, attn_scale, diagonal_alignment, diagonal_band_right_bound):
        """Checks the operands. Gives a function for the scores, and each head's keys and values."""
        (length, size), count, bound = q.dim[2:], k.dim[2], diagonal_band_right_bound
        shift = (count - length) * (diagonal_alignment.name == "BOTTOM_RIGHT")

        def check():
            _require(k.dim[:3] == v.dim[:3] and q.dim[::3] == k.dim[::3], "the dims do not match")
            for x in self._tensors:
                is_single = x.data_type is data_type.FLOAT
                _require(x._lies_in(range(4) if is_single else (0, 2, 1, 3)), "the strides")
            _require(attn_scale.dim == [1] * 4 and attn_scale.is_pass_by_value, "the scale")
            _require(attn_scale.data_type is data_type.FLOAT, "the type of the scale")
            _supported(_DTYPES[self._io].itemsize == 2, "attention is for half types")
            _supported(size % 8 == v.dim[3] % 8 == 0, "a head's size is a multiple of 8")
            _supported(shift >= 0, "there are more queries than keys")

        def weigh(arrays):
            keys, values = (arrays[x].repeat(q.dim[1] // k.dim[1], 1) for x in (k, v))
            scores = arrays[q] @ keys.mT
            if bound is not None:
                scores = np.where(np.tri(length, count, shift + bound, bool), scores, -np.inf)
            return scores * arrays[attn_scale], keys, values

        self._check = check
        return weigh

    def sdpa(self, q, k, v, *, generate_stats, **options):
        weigh, out = self._attention(q, k, v, **options), self._result([*q.dim[:3], v.dim[3]])
        stats = self._result([]) if generate_stats else None

        def compute(arrays):
            scores, _, values = weigh(arrays)
            totals = np.logaddexp.reduce(scores, -1, keepdims=True)
            arrays[out][...] = np.exp(scores - totals) @ values
            if stats:
                arrays[stats][...] = totals

        self._compute, self._single = compute, stats
        return [out, stats]

    def sdpa_backward(self, q, k, v, o, dO, stats, *, use_deterministic_algorithm, **options):
        _require(use_deterministic_algorithm, "the gradient would not repeat")
        weigh, grads = self._attention(q, k, v, **options), [self._result([]) for _ in range(3)]

        def compute(arrays):
            (scores, keys, values), g = weigh(arrays), arrays[dO]
            weights = np.exp(scores - arrays[stats])
            pull = g @ values.mT - (g * arrays[o]).sum(-1, keepdims=True)
            pull *= weights * arrays[options["attn_scale"]]
            terms = pull @ keys, pull.mT @ arrays[q], weights.mT @ g
            for grad, term in zip(grads, terms, strict=True):
                arrays[grad][...] = term.reshape(*grad.dim[:2], -1, *grad.dim[2:]).sum(2)

        self._compute, self._single = compute, stats
        return grads

    @_stage
    def validate(self):
        for x in self._tensors:
            _require(not x.is_virtual, "the result is not marked as an output")
            _require(type(x.dim) is type(x.stride) is list, "dims and strides are lists")
            _require(len(x.dim) == len(x.stride) and min(x.dim) > 0, f"dims {x.dim}")
            is_single = x.is_pass_by_value or x is self._single
            _require(x.data_type is (data_type.FLOAT if is_single else self._io), "a data type")
        self._check()

    @_stage
    def build_operation_graph(self):
        pass

    @_stage
    def create_execution_plans(self, heuristics):
        _require(heuristics and all(mode in heur_mode for mode in heuristics), "the heuristics")
        harmless = {"WINOGRAD", *["TENSOR_CORE"] * (self._io is not data_type.FLOAT)}
        self._engines = [note for note in numerical_note if note.name not in harmless]

    def deselect_numeric_notes(self, notes):
        self._engines = [note for note in self._engines if note not in notes]

    @_stage
    def check_support(self):
        pass

    @_stage
    def build_plans(self):
        _require(not self._engines, f"an engine with one of the notes {self._engines} was chosen")

    def get_workspace_size(self):
        _require(not self._stages, "the plans are not built")
        return _WORKSPACE

    def execute(self, tensor_dict, workspace, handle):
        _check_memory(workspace, self.get_workspace_size())
        _require(handle.device == self._handle.device, "the plan is another device's")
        _require(tensor_dict.keys() == set(self._tensors), "each tensor needs an address")
        given = {tensor: tensor._at(address) for tensor, address in tensor_dict.items()}

        def work():
            wide = np.promote_types(_DTYPES[self._io], np.float32)
            arrays = {tensor: array.astype(wide) for tensor, array in given.items()}
            for result in self._results:
                arrays[result][...] = 0
            self._compute(arrays)
            for result in self._results:
                given[result][...] = arrays[result]

        handle._queue()._submit(work, [workspace, *tensor_dict.values()])
