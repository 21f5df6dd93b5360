"""Every use of a private Numba API. Review this module before raising the bound on Numba."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Protocol

from numba import types
from numba.core import cgutils, entrypoints
from numba.core.caching import NullCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.imputils import RefType, iternext_impl
from numba.core.runtime import rtsys
from numba.core.serialize import dumps, loads
from numba.extending import lower_builtin

NO_REFERENCE_COUNTING = {"_nrt": False}
"""The JIT option for a function that borrows its arrays."""


class CodeStore(Protocol):
    """Persistent storage for the machine code of one function."""

    def load_code(self, argument_types: Any, target: str) -> bytes | None: ...

    def save_code(self, argument_types: Any, target: str, code: bytes) -> None: ...


class _StoreAdapter(NullCache):
    """Numba's cache interface over a `CodeStore`."""

    def __init__(self, store: CodeStore) -> None:
        self._store = store

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own cache loads all its lowering rules here, which is a quarter of a short run.
        code = self._store.load_code(signature, _describe_target(context.codegen()))
        if code is None:
            return None
        rtsys.initialize(context)
        return CompileResult._rebuild(context, *loads(code))

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            target = _describe_target(result.codegen)
            self._store.save_code(signature, target, dumps(result._reduce()))


def _describe_target(codegen: Any) -> str:
    """The LLVM triple, CPU name and CPU features."""
    return repr(codegen.magic_tuple())


def attach_code_store(dispatcher: Any, store: CodeStore) -> None:
    """Make `dispatcher` load compiled overloads from `store`, and save new ones to it."""
    dispatcher._cache = _StoreAdapter(store)


class _LinkOnlyLibrary(JITCodeLibrary):
    """Optimised LLVM IR that callers link, and that never becomes machine code on its own."""

    @property
    def codegen(self) -> Any:
        # Numba would store the address of the function's environment in its machine code.
        return SimpleNamespace(set_env=lambda _name, _environment: None)

    def _optimize_functions(self, module: Any) -> None:
        """Omit the passes on single functions, which the passes on the module repeat."""
        module.data_layout = self._codegen._data_layout

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, _name: str) -> int:
        self._ensure_finalized()
        return 0


class LinkOnlyCompiler(Compiler):
    """The pipeline for a function that only kernels call. It omits the code generation."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _LinkOnlyLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)


def disable_literal_specialisation(dispatcher: Any) -> Any:
    """Compile `dispatcher` once per argument type, not once per constant argument."""
    get_call_template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, keywords: get_call_template(
        tuple(map(types.unliteral, arguments)), keywords
    )
    return dispatcher


def disable_extension_loading() -> None:
    """Skip other packages' Numba extensions. Only a program that owns its process may call this."""
    entrypoints._already_initialized = True


def emit_aligned_matrix(
    context: Any, builder: Any, matrix_type: Any, shape: Any, alignment: int
) -> Any:
    """Allocate a C-ordered matrix at a multiple of `alignment` bytes, with as many after it."""
    # Imported here, since only compilation needs it and it takes 20 ms.
    from numba.np.arrayobj import populate_array

    item_size = cgutils.intp_t(matrix_type.dtype.bitwidth // 8)
    row_size = builder.mul(shape[1], item_size)
    size = builder.add(builder.mul(shape[0], row_size), cgutils.intp_t(alignment))
    memory = context.nrt.meminfo_alloc_aligned(builder, size, alignment)
    matrix = context.make_array(matrix_type)(context, builder)
    data = builder.bitcast(context.nrt.meminfo_data(builder, memory), matrix.data.type)
    populate_array(matrix, data, list(shape), [row_size, item_size], item_size, memory)
    return matrix._getvalue()


def emit_struct(context: Any, builder: Any, struct_type: Any, **members: Any) -> Any:
    """Build an LLVM value of `struct_type` from its `members`."""
    struct = context.make_helper(builder, struct_type)
    for name, value in members.items():
        setattr(struct, name, value)
    return struct._getvalue()


def register_iterator(iterator_type: type) -> Callable[[Any], Any]:
    """Decorate the function that emits one step of an iterator over plain numbers."""
    return lambda emit: lower_builtin("iternext", iterator_type)(
        iternext_impl(RefType.UNTRACKED)(emit)
    )
