"""The decorators that compile kernels, and the only location of Numba's options."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import overload

from jetanneal.kernels.disk_cache import enable_disk_cache
from jetanneal.kernels.numba_internals import (
    NO_REFERENCE_COUNTING,
    LinkOnlyCompiler,
    disable_literal_specialisation,
)

if numba.config.DISABLE_JIT:
    raise ImportError("jetanneal's SIMD kernels require Numba's compiler: unset NUMBA_DISABLE_JIT")

type AnyFunction = Callable[..., Any]

# Neither "nnan" nor "reassoc": NaN checks must work, and sums must round as they are written.
_OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "nsz"}, "no_cfunc_wrapper": True}
_INTERNAL_OPTIONS = {**_OPTIONS, "no_cpython_wrapper": True, "pipeline_class": LinkOnlyCompiler}
# Reference counting costs more than most subroutines do, and only allocation needs it.
_BORROWING_OPTIONS = {**_INTERNAL_OPTIONS, **NO_REFERENCE_COUNTING}


def compile_kernel[F: AnyFunction](function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return enable_disk_cache(numba.njit(nogil=True, **_OPTIONS)(function))


def compile_uncached(kernel: Any) -> Any:
    """Compile a separate copy of `kernel`, without a disk cache, for user-defined types."""
    return numba.njit(nogil=True, **_OPTIONS)(kernel.py_func)


def compile_subroutine[F: AnyFunction](function: F) -> F:
    """Compile a function that only kernels call. It may neither allocate nor return an array."""
    return disable_literal_specialisation(numba.njit(**_BORROWING_OPTIONS)(function))


def compile_inline[F: AnyFunction](function: F) -> F:
    """Compile a subroutine that LLVM inlines into each caller."""
    dispatcher = numba.njit(forceinline=True, **_BORROWING_OPTIONS)(function)
    return disable_literal_specialisation(dispatcher)


def compile_allocating[F: AnyFunction](function: F) -> F:
    """Compile a function that only kernels call, and that allocates or returns arrays."""
    return disable_literal_specialisation(numba.njit(**_INTERNAL_OPTIONS)(function))


def compile_ir_inline[F: AnyFunction](function: F) -> F:
    """Compile an allocating function whose Numba IR is inlined into its caller.

    Numba optimises the call tree below each function again, so each call level above a large
    solver would add seconds of compilation.
    """
    return numba.njit(inline="always", **_INTERNAL_OPTIONS)(function)


def dispatch_method[F: AnyFunction](declaration: F) -> F:
    """Let kernels call `name(value, ...)` for the method `name` of a NamedTuple `value`.

    The method is selected at compile time, and is compiled as by `compile_inline`. A class without
    the method gets the body of the declaration.
    """

    def select_method(value: Any, *_arguments: Any) -> Any:
        return getattr(value.instance_class, declaration.__name__, declaration)

    options = {**_BORROWING_OPTIONS, "forceinline": True}
    overload(declaration, jit_options=options, strict=False)(select_method)
    return declaration
