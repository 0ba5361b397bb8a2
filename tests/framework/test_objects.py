"""Objects in checkpoints."""

import collections
import dataclasses
import datetime
import decimal
import enum
import functools
import io
import pickle
import random
import sys
import threading
import types
import zoneinfo

import numpy as np
import pytest

import paddle
from paddle.framework.io import async_save, clear_async_save_task_queue

protocols = pytest.mark.parametrize("protocol", [2, 3, 4])
RAN = []


def saved(obj, **options):
    paddle.save(obj, buffer := io.BytesIO(), **options)
    return buffer.getvalue()


def loaded(data, **options):
    return paddle.load(io.BytesIO(data), **options)


class Strategy(enum.StrEnum):
    STEPS = "steps"

    @classmethod
    def _missing_(cls, value):
        RAN.append("_missing_")


class Options(enum.IntFlag):
    A, B = 1, 2


@dataclasses.dataclass
class Arguments:
    class Shape(enum.Enum):
        WIDE = (1, 2)

    value: object = None

    def __post_init__(self):
        RAN.append("__post_init__")

    def __setattr__(self, name, value):
        RAN.append("__setattr__")
        super().__setattr__(name, value)


@dataclasses.dataclass(slots=True)
class Slots:
    value: object


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    value: object


@dataclasses.dataclass
class Restored:
    value: object

    def __setstate__(self, state):
        RAN.append("__setstate__")
        self.value = state["value"]


@dataclasses.dataclass
class Dropped:
    value: object

    def __del__(self):
        pass


class Plain:
    def __init__(self, **attributes):
        vars(self).update(attributes)


class Keyed:
    def __new__(cls, *, size):
        (made := super().__new__(cls)).size = size
        return made

    def __getnewargs_ex__(self):
        return (), {"size": self.size}


class Items(list):
    pass


class Entries(dict):
    pass


Point = collections.namedtuple("Point", "x y")


class Reduces:
    def __init__(self, *recipe):
        self.recipe = recipe

    def __reduce__(self):
        return self.recipe


@pytest.mark.parametrize("protocol", range(6))
def test_dataclasses_and_enums_come_back_and_none_of_their_code_runs(protocol):
    members = [Strategy.STEPS, Options.A | Options.B, Arguments.Shape.WIDE]
    obj = [Arguments({"a": members, Strategy.STEPS: Frozen(1)}), *members]
    obj += [Slots([2])] * (protocol > 1)
    files = [pickle.dumps(obj, protocol)] + [saved(obj, protocol=min(max(protocol, 2), 4))]
    RAN.clear()
    for data in files:
        back = loaded(data)
        assert back == obj and list(map(type, back)) == list(map(type, obj))
    assert not RAN


def test_a_member_that_is_saved_by_its_name():
    assert loaded(pickle.dumps(Reduces(getattr, (Strategy, "STEPS")))) is Strategy.STEPS


@protocols
def test_tensors_in_objects_have_paddles_layout_and_come_back(protocol):
    x, pair = paddle.ones([2], "bfloat16"), ("name", np.zeros(1))
    data = saved({"w": x, "more": {"args": Arguments([x, x, np.ones(1), pair])}}, protocol=protocol)
    name, bits = pickle.loads(data)["more"]["args"].value[0]
    assert name == x.name and bits.dtype == np.uint16
    first, second, array, pair = loaded(data)["more"]["args"].value
    assert first is second and first.dtype == paddle.bfloat16 and first.tolist() == [1, 1]
    assert type(array) is np.ndarray and type(pair) is tuple
    assert type(loaded(data, return_numpy=True)["more"]["args"].value[0]) is np.ndarray


def test_arrays_in_objects_stay_arrays_in_a_file_with_no_tensor():
    outside, args = loaded(saved([np.ones(1), Arguments(np.ones(1))]))
    assert isinstance(outside, paddle.Tensor) and type(args.value) is np.ndarray


@protocols
def test_objects_that_are_shared_or_hold_themselves(protocol):
    root, children = Arguments(), []
    children += [Arguments((root, children)) for _ in range(200)]
    root.value = children
    one, two = loaded(saved([root, root], protocol=protocol))
    assert one is two and one.value[-1].value[0] is one and one.value[-1].value[1] is one.value
    pair = (Arguments(),)
    pair[0].value = pair
    back = loaded(pickle.dumps(pair, protocol))
    assert back[0].value[0] is back[0]


def test_save_takes_no_nesting_that_load_refuses():
    obj = None
    with pytest.raises(ValueError, match=r"save: obj\[0\] nests more than 100"):
        for depth in range(101):
            loaded(saved([obj := Slots(obj) if depth % 2 else Arguments(obj)]))
    assert depth > 30


@protocols
@pytest.mark.parametrize(
    ("value", "names"),
    [
        (decimal.Decimal("1.5"), ["decimal.Decimal"]),
        (print, [print]),
        (float, [float]),
        (Point(1, 2), [Point]),
        (Items([1, 2]), [Items]),
        (Entries(a=1), [Entries]),
        (Restored(1), [Restored]),
        (Dropped(1), [Dropped]),
        ({Frozen(1): 2}, [Frozen]),
        (slice(0.5, None), [slice]),
        (collections.defaultdict(str, a="b"), [collections.defaultdict, str]),
    ],
    ids=lambda x: type(x).__name__,
)
def test_other_objects_are_refused_by_name_until_they_are_allowed(protocol, value, names):
    data = saved(Slots(value), protocol=protocol)
    RAN.clear()
    with pytest.raises(ValueError, match=r"only data.*allow") as error:
        loaded(data)
    assert not RAN
    assert all(getattr(x, "__name__", x) in str(error.value) for x in names)
    for allow in names, True:
        back = loaded(data, allow=allow).value
        assert back == value and type(back) is type(value)


@protocols
def test_a_trusted_file_gives_whatever_pickle_does(protocol):
    arrays = [np.array([None, [1]], object), np.zeros(2, "i4,f4"), np.array(["2024"], "M8[Y]")]
    arrays += [np.ma.array([1.0] * 999, mask=[True] + [False] * 998), np.datetime64("2024")]
    others = [Keyed(size=3), functools.partial(max, 2), np.random.default_rng(1), random.Random(1)]
    others += [paddle.optimizer.lr.StepDecay(0.5, 2), Plain(x=paddle.ones([1])), paddle.CPUPlace()]
    back, made = loaded(saved([arrays, others], protocol=protocol), allow=True)
    assert [(x.dtype, x.tolist()) for x in back] == [(x.dtype, x.tolist()) for x in arrays]
    assert (made[0].size, made[1](1), made[4](), made[5].x.tolist()) == (3, 2, 0.5, [1])
    assert [x.random() for x in made[2:4]] == [x.random() for x in others[2:4]]
    assert made[6] == paddle.CPUPlace()


def test_a_time_in_a_named_zone():
    if "UTC" not in zoneinfo.available_timezones():
        pytest.skip("no time zones are installed")
    time = datetime.datetime(2024, 1, 2, tzinfo=zoneinfo.ZoneInfo("UTC"))
    assert loaded(saved(time), allow=True).tzinfo is time.tzinfo


def test_the_environment_allows_names_for_scripts_that_cannot(monkeypatch):
    data = saved([decimal.Decimal(1), print])
    monkeypatch.setenv("TWINBLADE_ALLOWED_OBJECTS", "decimal.Decimal")
    with pytest.raises(ValueError, match=r"names 'builtins.print', and"):
        loaded(data)
    monkeypatch.setenv("TWINBLADE_ALLOWED_OBJECTS", "decimal.Decimal, builtins.print")
    assert loaded(data) == [1, print]
    with pytest.raises(TypeError, match="int in allow"):
        loaded(data, allow=[1])


def test_nothing_is_imported_unless_it_is_allowed(tmp_path, monkeypatch):
    source = "import dataclasses\n@dataclasses.dataclass\nclass Late:\n    x: int\n"
    (tmp_path / "late_module.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    data = b"\x80\x02clate_module\nLate\n)\x81}Vx\nK\1sb."
    with pytest.raises(ValueError, match=r"'late_module.Late' \(not imported\)"):
        loaded(data)
    assert "late_module" not in sys.modules
    assert loaded(data, allow="late_module.Late") == loaded(data)
    lazy = types.ModuleType("late_module")
    lazy.__getattr__ = RAN.append
    sys.modules["late_module"] = lazy
    RAN.clear()
    with pytest.raises(ValueError, match="not imported"):
        loaded(data)
    del sys.modules["late_module"]
    assert not RAN


@pytest.mark.parametrize(
    ("obj", "cause"),
    [
        (Reduces(Arguments, (1,)), "Arguments"),
        (Reduces(Strategy, ("Name", "A B")), "Strategy"),
        (Reduces(Strategy, ("epochs",)), "a member that Strategy does not have"),
        (Reduces(getattr, (Arguments, "__init__")), "Arguments.__init__"),
        (Reduces(getattr, (Slots(1), "value")), "builtins.getattr"),
        (Reduces(Plain, (), {"a": 1}, None, None, print), "dropped"),
        (Arguments, "Arguments"),
    ],
)
def test_a_class_that_may_be_rebuilt_is_still_not_called(obj, cause):
    RAN.clear()
    with pytest.raises(ValueError, match=cause):
        loaded(pickle.dumps(obj))
    assert not RAN


def test_allowed_code_runs_only_once_the_whole_file_has_passed():
    data = saved([Restored(1), "some text"])
    RAN.clear()
    with pytest.raises(ValueError, match="checksum"):
        loaded(data.replace(b"some", b"same"), allow=True)
    with pytest.raises(ValueError, match="print"):
        loaded(saved([Restored(1), print]), allow=Restored)
    assert not RAN
    with pytest.raises(ValueError, match=r"'builtins.int' gave ValueError"):
        loaded(pickle.dumps(Reduces(int, ("x",))), allow=int)


def test_what_cannot_be_saved_is_named_before_a_byte_is_written():
    buffer, layer = io.BytesIO(), paddle.nn.Linear(1, 1)
    for obj in lambda: 0, Plain(lock=threading.Lock()):
        with pytest.raises(TypeError, match=r"obj\['x'\], which cannot be pickled"):
            paddle.save({"w": paddle.ones([9999]), "x": obj}, buffer)
    for obj in Plain(layer=layer), paddle.optimizer.SGD(parameters=layer.parameters()):
        with pytest.raises(ValueError, match="state_dict"):
            paddle.save([obj], buffer)
    with pytest.raises(ValueError, match="tensor as a key"):
        paddle.save(Plain(moments={layer.bias: 1}), buffer)
    assert not buffer.getvalue()


def test_a_background_save_has_the_objects_of_its_call(tmp_path):
    async_save(args := Arguments([paddle.zeros([2])]), tmp_path / "args")
    args.value.pop().add_(paddle.ones([2]))
    clear_async_save_task_queue()
    assert paddle.load(tmp_path / "args").value[0].tolist() == [0, 0]


@protocols
def test_random_states_resume_every_stream(protocol):
    def draw():
        return random.random(), np.random.rand(), paddle.rand([]).item()

    data = saved(
        [random.getstate(), np.random.get_state(), paddle.get_rng_state()], protocol=protocol
    )
    assert b"paddle.base.libpaddle\nGeneratorState" in data
    expected = draw()
    pythons, numpys, ours = loaded(data, return_numpy=True)
    random.setstate(pythons)
    np.random.set_state(numpys)
    paddle.set_rng_state(ours)
    assert loaded(pickle.dumps(ours)) == ours
    assert draw() == expected and ours[0].current_seed() == paddle.Generator().initial_seed()


def test_dtypes_as_we_and_paddle_write_them():
    every = list(paddle.devices.dtypes.ALL)
    assert loaded(saved(every)) == pickle.loads(saved(every)) == every
    numbered = b"\x80\x02cpaddle\ndtype\n)\x81K%cb."
    assert [loaded(numbered % n) for n in (10, 22)] == [paddle.float32, paddle.bfloat16]
    with pytest.raises(ValueError, match="different meanings"):
        loaded(numbered % 5)
    nested = b"\x80\x02c__builtin__\ngetattr\ncpaddle.base.libpaddle\nVarDesc\nVVarType\n\x86R"
    assert loaded(nested + b")\x81K\5b.") is paddle.float32


def test_a_library_that_extends_pythons_pickler_changes_no_file(monkeypatch):
    obj = [Arguments(np.ones(1)), paddle.ones([1]), paddle.get_rng_state()]
    expected = saved(obj)
    for kind in dict, type, types.BuiltinFunctionType:
        monkeypatch.setitem(pickle._Pickler.dispatch, kind, print)
    assert saved(obj) == expected


class Hashed(enum.Enum):
    ONE = 1

    def __hash__(self):
        return 1


class Comparing(type):
    __eq__, __hash__ = lambda cls, other: cls is other, type.__hash__


@dataclasses.dataclass
class Compared(metaclass=Comparing):
    size: int = 1


@dataclasses.dataclass
class Output(collections.OrderedDict):
    loss: object = None


@pytest.mark.parametrize(
    ("obj", "hook"), [({Hashed.ONE: 1}, "__hash__"), (Compared(), "metaclass")]
)
def test_no_hook_of_an_enum_or_a_metaclass_runs(obj, hook):
    with pytest.raises(ValueError, match=f"its {hook} would run"):
        loaded(saved(obj))


def test_a_dataclass_that_is_a_container_keeps_its_fields():
    assert loaded(saved([Output(3)]), allow=[Output])[0].loss == 3
