"""Machine code for this processor, from LLVM's text form."""

import itertools
import os
import threading

import llvmlite.binding as llvm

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
TRIPLE = llvm.get_process_triple()
IS_X86 = TRIPLE.startswith("x86_64")
#: Elements in the vectors that kernels work on: one register of float32, or two on 128-bit units.
LANES = 16 if "avx512f" in FEATURES else 8

_machine = llvm.Target.from_triple(TRIPLE).create_target_machine(
    cpu=_chosen or llvm.get_host_cpu_name(),
    features="" if _chosen else _host.flatten(),
    reloc="pic",
    codemodel="small",
)
_linker = llvm.create_lljit_compiler()
_serial = itertools.count()
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit LLVM in the middle of a job
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class Kernel:
    """A compiled function. Its code is freed with this object."""

    def __init__(self, source: str) -> None:
        with _lock:
            module = llvm.parse_assembly(source)
            module.triple, module.data_layout = TRIPLE, str(_machine.target_data)
            module.verify()
            passes = llvm.create_new_module_pass_manager()
            passes.add_sroa_pass()  # the printers do the hoisting and vectorising themselves
            passes.add_simplify_cfg_pass()
            options = llvm.create_pipeline_tuning_options()
            passes.run(module, llvm.create_pass_builder(_machine, options))
            library = llvm.JITLibraryBuilder().add_object_img(_machine.emit_object(module))
            library.add_current_process().export_symbol("kernel")
            self._library = library.link(_linker, f"kernel{next(_serial)}")
        self.address: int = self._library["kernel"]
