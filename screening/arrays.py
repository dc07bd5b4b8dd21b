"""NumPy arrays by dtype, for signatures and fields. Docstrings give their shapes and units."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bools = NDArray[np.bool_]
Bytes = NDArray[np.uint8]
Int8s = NDArray[np.int8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]
UInt16s = NDArray[np.uint16]
UInt32s = NDArray[np.uint32]
UInt64s = NDArray[np.uint64]
Float32s = NDArray[np.float32]
Float64s = NDArray[np.float64]

Integers = NDArray[np.integer[Any]]
"""For code that is given integers of more than one width."""
Floats = NDArray[np.floating[Any]]
"""For code that is given both float32 and float64."""
AnyArray = NDArray[Any]
"""For code that takes any dtype, such as that which stores arrays or checks a user's."""
