import os
import subprocess
import sys

import pytest

from paddle.devices.cpu import jit, store

SOURCE = "define void @kernel() {\n ; %s\n ret void\n}"


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """The sources that LLVM has been given, with an empty store."""
    monkeypatch.setenv(store.FOLDER_VARIABLE, str(tmp_path))
    sources, machine_code = [], jit._machine_code
    monkeypatch.setattr(jit, "_machine_code", lambda x: sources.append(x) or machine_code(x))
    return sources


@pytest.mark.parametrize("setting", ["cpu", "features", "codemodel", "reloc", "triple"])
def test_a_kernel_is_compiled_once_for_each_target(compiled, monkeypatch, setting):
    for name in "aba":
        jit.Kernel(SOURCE % name)
    if setting == "triple":
        monkeypatch.setattr(jit, "TRIPLE", jit.TRIPLE + "-elf")
    else:
        monkeypatch.setitem(jit._SETTINGS, setting, "another")
    jit.Kernel(SOURCE % "a")
    assert compiled == [SOURCE % name for name in "aba"]


def test_a_damaged_entry_is_compiled_again_and_mended(compiled, tmp_path):
    jit.Kernel(SOURCE)
    (path,) = (tmp_path / "kernels").iterdir()
    whole = path.read_bytes()
    for damaged in b"", whole[:32], whole[:-1], whole[:99] + bytes([whole[99] ^ 1]) + whole[100:]:
        path.write_bytes(damaged)
        jit.Kernel(SOURCE)
        assert path.read_bytes() == whole
    assert len(compiled) == 5


def test_another_key_that_has_the_same_file_is_not_served(compiled):
    store.write(b"\0\0a", b"code")
    assert (store.read(b"\0\0a"), store.read(b"\0\0b")) == (b"code", None)


@pytest.mark.skipif(not hasattr(os, "geteuid"), reason="needs POSIX permissions")
def test_a_folder_that_others_can_write_to_is_not_trusted(compiled, tmp_path):
    jit.Kernel(SOURCE)
    (tmp_path / "kernels").chmod(0o777)
    jit.Kernel(SOURCE)
    assert len(compiled) == 2


@pytest.mark.parametrize("folder", ["", os.devnull])
def test_kernels_work_without_a_folder(compiled, monkeypatch, folder):
    monkeypatch.setenv(store.FOLDER_VARIABLE, folder)
    assert all(jit.Kernel(SOURCE).address for _ in range(2)) and len(compiled) == 2


def test_a_second_process_compiles_nothing_and_gets_the_same_bits(tmp_path):
    program = "import paddle; paddle.seed(1); print(paddle.rand([512, 512]).tanh().sum().item())"
    environment = os.environ | {store.FOLDER_VARIABLE: str(tmp_path)}

    def run():
        printed = subprocess.check_output([sys.executable, "-c", program], env=environment)
        return printed, {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*")}

    first = run()
    assert first[1] and run() == first
