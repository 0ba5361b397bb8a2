"""A compiled function sees each change to what it reads, and keeps none of that alive."""

import collections
import contextvars
import copy
import copyreg
import enum
import functools
import gc
import io
import logging
import math
import operator
import sys
import types
import weakref
from unittest import mock

import numpy as np
import pytest

import paddle
import paddle.nn.functional as F
from paddle import nn
from paddle.jit import to_static

SCRIPTS = []
script = lambda function: SCRIPTS.append(function) or function  # noqa: E731
ONE = functools.partial(paddle.to_tensor, [1.0, -3.0])


class Box:
    def __init__(self, **attributes):
        vars(self).update(attributes)


@script
def library_functions_as_values(compiled):
    apply = compiled(lambda function, x: function(x))
    functions = paddle.sum, paddle.mean, paddle.Tensor.max, F.relu, F.tanh, operator.neg, abs
    yield from (apply(function, ONE()) for function in functions)
    scale = compiled(lambda function, x: x * function(2.5))
    yield from (scale(function, ONE()) for function in (math.floor, math.ceil, np.sqrt, int))


@script
def patched_functions_and_methods(compiled):
    layer = nn.Sequential(nn.ReLU())
    function = compiled(lambda x: F.tanh(layer(x)) + math.sqrt(4) + max(1, 2))
    yield function(ONE())
    for owner, name, new in [
        (F, "tanh", paddle.neg),
        (math, "sqrt", lambda n: n),
        (nn.ReLU, "forward", lambda self, x: x * 7),
        (nn.Sequential, "__call__", lambda self, x: x * 5),
        (sys.modules[__name__], "max", min),
    ]:
        with mock.patch.object(owner, name, new, create=True):
            yield function(ONE())
        yield function(ONE())


@script
def a_compiled_layer_whose_class_is_patched(compiled):
    layer = compiled(nn.ReLU())
    yield layer(ONE())
    with mock.patch.object(nn.ReLU, "forward", lambda self, x: x * 7):
        yield layer(ONE())
    yield layer(ONE())


@script
def a_method_that_is_added_to_tensors(compiled):
    function = compiled(lambda x: (x + 1).boosted())
    for factor in 2, 3:
        with mock.patch.object(paddle.Tensor, "boosted", lambda x, n=factor: x * n, create=True):
            yield function(ONE())


@script
def attributes_by_computed_names(compiled):
    config = Box(head=Box(gain_a=2))
    readers = [
        lambda: getattr(config.head, "gain_" + "a"),
        lambda: operator.attrgetter(".".join(["head", "gain_a"]))(config),
        lambda: functools.reduce(getattr, ["head", "gain" + "_a"], config),
        lambda: sum(vars(config.head).values()),
        lambda: float("{0.head.gain_a}".format(config)),  # noqa: UP030, UP032
        lambda: sum(vars(copy.copy(config.head)).values()),
    ]
    for read in readers:
        function = compiled(lambda x, read=read: x * read())
        for config.head.gain_a in 2, 5:
            yield function(ONE())


@script
def a_copy_when_a_library_has_registered_a_compiled_class(compiled):
    config = Box(gain=2)
    with mock.patch.dict(copyreg.dispatch_table, {io.StringIO: repr}):
        yield compiled(lambda x: x * copy.copy(config).gain)(ONE())


@script
def attributes_that_come_and_go(compiled):
    class Options(Box):
        pass

    options = Options(spare=0)
    function = compiled(lambda x: x * getattr(options, "rate", 1) * getattr(x, "rate", 1))
    yield function(ONE())
    del options.spare
    options.rate = 2
    yield function(ONE())
    del options.rate
    Options.rate = 3
    yield function(ONE())
    (marked := ONE()).rate = 5
    yield function(marked)


@script
def a_parent_class_behind_super(compiled):
    class Base:
        def scale(self):
            return 2

    class Child(Base):
        def scale(self):
            return super().scale() + 1

    child = Child()
    function = compiled(lambda x: x * child.scale())
    yield function(ONE())
    Base.scale = lambda self: 10
    yield function(ONE())


@script
def which_objects_are_the_same(compiled):
    @compiled
    def function(a, b, x, y):
        a.rate = 5
        return x * b.rate + (x is y)

    a, b, x = Box(rate=1), Box(rate=1), ONE()
    yield function(a, b, x, ONE())
    yield function(b, b, x, x)


@script
def state_by_id_and_by_name(compiled):
    a, b = (paddle.create_parameter([2], "float32") for _ in "ab")
    rates = {id(a): 2, id(b): 3, a.name: 5, b.name: 7}
    for key in (lambda p: id(p)), (lambda p: p.name):
        function = compiled(lambda p, key=key: p * rates[key(p)])
        yield from map(function, (a, b, a))


@script
def facts_about_tensors(compiled):
    function = compiled(lambda x: (x.is_leaf, x.is_contiguous(), type(x) is paddle.Tensor, x + 1))
    leaf = paddle.ones([2, 2]).requires_grad_()
    yield from map(function, (leaf, leaf * 1, (leaf * 1).t(), nn.Linear(2, 2).weight))
    yield compiled(lambda x: (type(x * 2) is paddle.Tensor, (x * 2).is_leaf))(leaf)


@script
def subclasses_of_numbers_and_containers(compiled):
    class Rate(float):
        unit = 1

    class Lazy(dict):
        fallback = 2

        def __missing__(self, key):
            return self.fallback

    rate, table, chain = Rate(2), Lazy(), collections.ChainMap({}, {"n": 1})
    function = compiled(lambda x: x * float(rate) * rate.unit * table["a"] * chain["n"])
    yield function(ONE())
    for change in (
        lambda: setattr(rate, "unit", 3),
        lambda: setattr(table, "fallback", 4),
        lambda: chain.maps[1].update(n=5),
    ):
        change()
        yield function(ONE())


@script
def a_context_variable_and_an_import(compiled):
    rate, module = contextvars.ContextVar("rate", default=1), types.ModuleType("settings")

    @compiled
    def function(x):
        import settings

        return x * rate.get() * settings.gain

    with mock.patch.dict(sys.modules, settings=module):
        for module.gain, value in (1, 1), (2, 1), (2, 3):
            rate.set(value)
            yield function(ONE())


@script
def attributes_of_functions_and_of_members(compiled):
    Mode = enum.Enum("Mode", {"fast": {"rate": 1}}, module=__name__)

    @compiled
    def function(x):
        function.calls += 1
        return x * function.calls * Mode.fast.value["rate"]

    for rate in 1, 2:
        function.calls, Mode.fast.value["rate"] = 0, rate
        yield function(ONE()), function(ONE()), function.calls


@script
def shallow_copies_of_layers(compiled):
    class Scale(nn.Layer):
        factor = 1

        def forward(self, x):
            return x * self.factor

    class Decorated(Scale):
        forward = compiled(Scale.forward)

    for original in compiled(Scale()), Decorated():
        original(ONE())
        twin = copy.copy(original)
        twin.factor = 5
        yield twin(ONE()), original(ONE())


@script
def methods_of_every_kind(compiled):
    def scaling(factor):
        return compiled(lambda self, x: x * factor)

    class Model:
        double, triple = scaling(2), scaling(3)
        shared, bound = classmethod(scaling(4)), compiled(nn.ReLU().forward)

    model = Model()
    yield [method(ONE()) for method in (model.double, model.triple, model.shared, model.bound)]
    Model.double = scaling(5)
    yield model.double(ONE()), vars(model)


@script
def a_context_manager_as_a_decorator(compiled):
    square = paddle.amp.auto_cast(dtype="bfloat16")(lambda x: x @ x)
    yield compiled(lambda x: square(x))(ONE())


@script
def quiet_loggers_and_libraries_that_are_absent(compiled):
    @compiled
    def function(x):
        logging.getLogger("quiet").debug("called")
        try:
            from absent_library import factor
        except ImportError:
            factor = sys.version_info[0]
        return x.to(x.place) * factor * paddle.distributed.ParallelEnv().nranks

    yield function(ONE()), function(ONE())


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.__name__)
def test_a_script_compiles_and_agrees(script, agrees):
    agrees(script)


def test_like_objects_share_a_trace():
    function = to_static(lambda x, box, act: act(box.layer(x)) * box.rate, full_graph=True)
    for _ in range(3):
        layer, x = nn.Linear(2, 2), ONE()
        got = function(x, Box(layer=layer, rate=2), lambda y: y + 1)
        np.testing.assert_allclose(got, (layer(x) + 1) * 2, rtol=1e-5)
    assert function.get_traced_count() == 1


@pytest.mark.filterwarnings("ignore::paddle.jit.FallbackWarning")
@pytest.mark.parametrize("reads", [False, True])
def test_nothing_that_a_call_was_given_stays_alive(reads):
    @to_static
    def function(model, x):
        return model(x) * (x.numpy().sum() if reads else 2)

    kind = type("Model", (nn.Linear,), {"forward": lambda self, x: x @ self.weight})
    model, x = kind(2, 2), ONE()
    references = list(map(weakref.ref, [kind, model, model.weight, x, model.weight._array]))
    function(model, x).sum().backward()
    del kind, model, x
    gc.collect()
    assert [reference() for reference in references] == [None] * 5
