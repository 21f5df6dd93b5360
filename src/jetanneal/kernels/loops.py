"""`for i in iterate_vector_offsets(start, stop)`: a loop over the offsets of float32 vectors.

It is `range(start, stop, LANES_32)` with one comparison. Numba's range computes its length and
peels its first iteration, and in loops of ten iterations those branches cost 5% of annealing.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from jetanneal.kernels.numba_internals import emit_struct, register_iterator
from jetanneal.kernels.simd import LANES_32


class _VectorOffsetIterator(types.SimpleIteratorType):
    def __init__(self) -> None:
        super().__init__("VectorOffsetIterator", types.intp)


@register_model(_VectorOffsetIterator)
class _IteratorModel(models.StructModel):
    def __init__(self, manager: Any, iterator_type: Any) -> None:
        members = [("next", types.EphemeralPointer(types.intp)), ("stop", types.intp)]
        super().__init__(manager, iterator_type, members)


@intrinsic
def iterate_vector_offsets(_typing: Any, start: Any, stop: Any) -> Any:
    def emit_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        next_offset = cgutils.alloca_once_value(builder, values[0])
        return emit_struct(
            context, builder, signature.return_type, next=next_offset, stop=values[1]
        )

    return _VectorOffsetIterator()(types.intp, types.intp), emit_code


@register_iterator(_VectorOffsetIterator)
def _advance_iterator(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    iterator = context.make_helper(builder, signature.args[0], values[0])
    offset = builder.load(iterator.next)
    builder.store(builder.add(offset, offset.type(LANES_32), flags=["nsw"]), iterator.next)
    result.set_valid(builder.icmp_signed("<", offset, iterator.stop))
    result.yield_(offset)
