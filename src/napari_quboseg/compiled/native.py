"""How kernels are compiled.

numba's cache watches only the file that a kernel is written in. After editing this file, `lanes.py` or the solvers'
`network.py`, delete the package's `__pycache__` folders.
"""

from typing import Any

import numba.extending
from llvmlite import ir
from numba import types
from numba.core import cgutils

from napari_quboseg.compiled import compiled

# numba's own annotations know neither these options nor that a call leaves out an intrinsic's first argument.
njit: Any = numba.njit
intrinsic: Any = numba.extending.intrinsic

# Kernels allocate nothing, so they can do without reference counts, which are slow to run and to compile.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

kernel = compiled(**_OPTIONS)
"""For a function that Python calls."""
inlined = njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
"""For a function that only kernels call."""


@intrinsic
def raw(typing: Any, array: Any) -> Any:
    """Return a pointer to a C-ordered array, whose indices are not tested for being negative."""
    if array.layout != "C":
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.make_array(array)(context, builder, arguments[0]).data

    return types.CPointer(array.dtype)(array), emit


@intrinsic
def prefetch(typing: Any, pointer: Any, index: Any) -> Any:
    """Ask the processor to fetch `pointer[index]` into its cache. Any index is safe."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address, flag = builder.bitcast(builder.gep(arguments[0], arguments[1:]), cgutils.voidptr_t), ir.IntType(32)
        hint = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        for_reading, keep_close, is_data = flag(0), flag(3), flag(1)
        function = cgutils.get_or_insert_function(builder.module, hint, "llvm.prefetch.p0")
        builder.call(function, [address, for_reading, keep_close, is_data])

    return types.void(pointer, types.intp), emit
