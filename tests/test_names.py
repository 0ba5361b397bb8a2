"""Names that come from the two tables: second homes, and placeholders."""

import importlib
import inspect
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import paddle
from paddle._names.aliases import ALIASES
from paddle._names.unsupported import UNSUPPORTED

ROOT = Path(__file__).resolve().parents[1]


def module_at(path):
    return importlib.import_module(f"paddle.{path}".rstrip("."))


def run(code):
    subprocess.run([sys.executable, "-c", code], check=True, timeout=120)


@pytest.mark.parametrize("reason", UNSUPPORTED)
def test_each_placeholder_raises_with_its_name_and_reason(reason):
    """This fails too for a name that has become real, and is still in the table."""
    for path, entries in UNSUPPORTED[reason].items():
        for entry in entries.split():
            name, *members = entry.split(".")
            thing = getattr(module_at(path), name)
            assert getattr(thing, "__unsupported__", None) == reason, (path, name)
            for used in [thing, *(getattr(thing, member) for member in members)]:
                with pytest.raises(NotImplementedError) as error:
                    used(1, axis=2)
                assert f"{path}.{name}" in str(error.value) and reason in str(error.value)


def test_each_alias_is_its_original():
    for path, homes in ALIASES.items():
        for home, entries in homes.items():
            for entry in entries.split():
                name, _, original = entry.partition("=")
                thing = getattr(module_at(path), name)
                assert thing is getattr(module_at(home), original or name), (path, name)
                assert not hasattr(thing, "__unsupported__")


def test_a_placeholder_class_can_be_derived_from_beside_any_metaclass():
    from paddle.distributed.fleet.meta_parallel import PipelineLayer

    class Tracked(type(paddle.nn.Layer)):
        pass

    class Model(paddle.nn.Layer, metaclass=Tracked):
        pass

    class Pipe(Model, PipelineLayer):
        pass

    assert not isinstance(Model(), PipelineLayer) and not hasattr(Pipe, "anything")
    with pytest.raises(NotImplementedError, match="PipelineLayer is not supported"):
        Pipe()


def test_what_no_table_names_stays_absent():
    assert not hasattr(paddle.sparse, "nothing") and not hasattr(paddle.static, "nothing")
    for path in "sparse.nothing", "incubate.jit", "fluid":
        with pytest.raises(ModuleNotFoundError):
            module_at(path)


def test_extended_modules_keep_their_source_and_their_own_lazy_names():
    assert "Static mode" in inspect.getsource(paddle.static)
    assert paddle.static.ParamAttr is paddle.ParamAttr
    assert {"xpu_places", "Program"} <= set(dir(paddle.static))
    assert "Conv2D" in paddle.nn.__all__


def test_every_way_of_importing_works_in_a_new_process():
    run("""
import sys, paddle
assert not {"paddle.nn", "paddle.sparse", "paddle.base"} & sys.modules.keys()
assert paddle.distributed.fleet.meta_parallel.sharding.group_sharded_utils.GroupShardedScaler
import paddle.audio.features, paddle.base.core.eager
from paddle.amp.auto_cast import amp_state
from paddle.base.libpaddle import DataType
from paddle.sparse.nn import *
assert SubmConv3D and DataType.FLOAT32 is paddle.float32 and callable(paddle.amp.auto_cast)
assert paddle.core.eager.Tensor is paddle.Tensor and paddle.utils.download.get_weights_path_from_url
""")


def test_the_manual_lists_the_table():
    tool = runpy.run_path(str(ROOT / "tools" / "unsupported_page.py"))
    assert tool["PAGE"].read_text() == tool["page"](), "run python tools/unsupported_page.py"
