"""The flag that propagates Ctrl-C to a running kernel."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy.typing import NDArray

type CancellationFlag = NDArray[np.uint8]


@intrinsic
def is_cancelled(_typing: Any, cancellation_flag: Any) -> Any:
    """Whether `cancellation_flag[0]` is set. The load is atomic, so it stays inside loops."""

    def emit_code(context: Any, builder: Any, _signature: Any, values: Any) -> Any:
        address = context.make_array(cancellation_flag)(context, builder, values[0]).data
        flag_type = context.get_data_type(cancellation_flag.dtype)
        flag = builder.load_atomic(address, "monotonic", 1, typ=flag_type)
        return builder.icmp_unsigned("!=", flag, flag.type(0))

    return types.boolean(cancellation_flag), emit_code
