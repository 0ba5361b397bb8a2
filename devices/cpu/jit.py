"""Machine code for this processor, from LLVM's text form."""

import functools
import hashlib
import itertools
import os
import sys
import threading
import weakref

import llvmlite.binding as llvm

from . import store

#: Names an older processor to generate code for, such as "x86-64-v3" for AVX2 without AVX-512.
TARGET_VARIABLE = "TWINBLADE_CPU"
_LEVELS = {"x86-64-v2": (), "x86-64-v3": ("avx2", "fma", "f16c")}

llvm.initialize_native_target()
llvm.initialize_native_asmprinter()

_host = llvm.get_host_cpu_features()
_chosen = os.environ.get(TARGET_VARIABLE)
if _chosen and not (_chosen in _LEVELS and all(map(_host.get, ("sse4.2", *_LEVELS[_chosen])))):
    raise ValueError(
        f"{TARGET_VARIABLE}: got {_chosen!r}, expected one of {list(_LEVELS)} that this CPU runs"
    )

FEATURES = frozenset(_LEVELS[_chosen] if _chosen else filter(_host.get, _host))
# Ordinary code reaches its constants by offsets of 32 bits, so the two must be mapped together.
# JITLink does that, but LLVM's older linker maps each section by itself, and aborts if they come
# to lie gigabytes apart. On Windows llvmlite has only the older one. Code there holds whole
# addresses instead, which that linker can fill in for ELF objects, though not for COFF ones.
_HAS_JITLINK = sys.platform != "win32"
TRIPLE = llvm.get_process_triple() + ("" if _HAS_JITLINK else "-elf")
IS_X86 = TRIPLE.startswith("x86_64")

_SETTINGS = {
    "cpu": _chosen or llvm.get_host_cpu_name(),
    "features": "" if _chosen else _host.flatten(),
    "reloc": "pic" if _HAS_JITLINK else "static",
    "codemodel": "small" if _HAS_JITLINK else "large",
    "opt": 1,  # higher levels take longer, and find nothing that the printers have left
}
_machine = llvm.Target.from_triple(TRIPLE).create_target_machine(**_SETTINGS)
_SCHEDULER = "-enable-misched"
_KERNELS_PER_LINKER = 32
_serial = itertools.count()
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM in the middle of a job
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


#: Code that the next link frees. It is dropped at any time, but freeing it needs the lock too.
_dropped: list[llvm.ResourceTracker] = []
#: Functions of this process that kernels call, by address. Code has only their names.
_externals: dict[int, str] = {}


def external(address: int) -> str:
    with _lock:
        return _externals.setdefault(address, f"external{len(_externals)}")


def _machine_code(source: str) -> bytes:
    passes = llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # the printers do the hoisting and vectorising themselves
    passes.add_sccp_pass()  # folds the branches on sizes that a kernel was printed for
    passes.add_simplify_cfg_pass()
    passes.add_sroa_pass()  # which leaves more locals that can be registers
    builder = llvm.create_pass_builder(_machine, llvm.create_pipeline_tuning_options())
    # LLVM's global context would keep the constants of every module for good.
    with llvm.create_context() as context, llvm.parse_assembly(source, context) as module:
        module.triple, module.data_layout = TRIPLE, str(_machine.target_data)
        module.verify()
        passes.run(module, builder)
        # LLVM's scheduler may hoist all of a tile's loads, and then spill its sums. The processor
        # reorders them anyway. The option is the process's, so it is put back for other users.
        llvm.set_option("", f"{_SCHEDULER}=false")
        try:
            return _machine.emit_object(module)
        finally:
            llvm.set_option("", f"{_SCHEDULER}=true")


@functools.lru_cache(maxsize=1)
def _linker(generation: int) -> llvm.LLJIT:
    """Make a linker for the next few kernels, which is freed with the last of them.

    A linker keeps 9 KiB for each kernel that it has ever linked, so one for all would only grow.
    """
    return llvm.create_lljit_compiler(use_jit_link=_HAS_JITLINK)


class Kernel:
    """A compiled function. Its code lives as long as this object."""

    def __init__(self, source: str) -> None:
        described = f"{llvm.llvm_version_info} {TRIPLE} {_SETTINGS} {_SCHEDULER}\n{source}"
        key = hashlib.sha256(described.encode()).digest()
        stored = store.read(key)
        with _lock:
            _dropped.clear()
            code = stored or _machine_code(source)
            library = llvm.JITLibraryBuilder().add_object_img(code)
            library.add_current_process().export_symbol("kernel")
            for address, name in _externals.items():
                if name in source:
                    library.import_symbol(name, address)
            generation, number = divmod(next(_serial), _KERNELS_PER_LINKER)
            linked = library.link(_linker(generation), f"kernel{number}")
        weakref.finalize(self, _dropped.append, linked)
        self.address: int = linked["kernel"]
        if not stored:
            store.write(key, code)
