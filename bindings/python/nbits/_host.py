"""Serves Python functions to the nbits command, by bindings/kernel_host/protocol.h."""

import io
import struct
import traceback
from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np

from ._arrays import DTYPES, FOUR_BIT_DTYPES, Array, Operand, Packed, as_array

Kernel: TypeAlias = Callable[..., Operand]

_MARKER = b"\x01nbits:1"
_OPEN, _CALL, _TIME, _FORGET = range(1, 5)
_OMITTED, _VARIABLE, _CONSTANT, _KEPT = range(4)
_DONE, _REFUSED, _WRONG, _CRASHED, _DYING, _ERROR = range(6)

# A function gets this many inputs by position, and the optional ones by name.
_POSITIONAL = 3
_LONGEST_MESSAGE = 2000


class _Closed(Exception):
    """The command has ended."""


def _account(error: BaseException) -> str:
    """Says where an exception came from, outside of any installed library, and what it is."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    own = [frame for frame in frames if "-packages/" not in frame.filename] or frames
    place = f"{own[-1].filename.rpartition('/')[2]}:{own[-1].lineno}: " if own else ""
    return f"{place}{type(error).__name__}: {error}".removesuffix(": ")


class Host:
    def __init__(self, stream: io.BufferedIOBase, kernels: Mapping[str, Kernel]) -> None:
        self._stream = stream
        self._kernels = kernels
        # For each node, this has the inputs of its last call by name.
        self._inputs: defaultdict[int, dict[str, Array | None]] = defaultdict(dict)

    def serve(self) -> None:
        """Answers requests until the command closes the connection."""
        try:
            while True:
                request = self._number()
                if request == _OPEN:
                    self._text()
                    self._reply(_DONE, payload="".join(f"{op} " for op in self._kernels).encode())
                elif request == _CALL:
                    self._call()
                elif request == _FORGET:
                    self._inputs.clear()
                    self._reply(_DONE)
                else:
                    self._reply(_ERROR, f"found the request {request}, which Python does not serve")
        except (_Closed, ConnectionError):
            return

    def _call(self) -> None:
        inputs = self._inputs[self._number()]
        _placement, _threads = self._number(), self._number()
        kernel = self._kernels[self._text()]
        attributes = {self._text(): self._number() for _ in range(self._number())}
        for _ in range(self._number()):
            name, presence = self._text(), self._number()
            if presence != _KEPT:
                inputs[name] = None if presence == _OMITTED else self._array()
        name, (dtype, shape), _size = self._text(), self._type(), self._number()

        slots = list(inputs.items())
        required = [array for _, array in slots[:_POSITIONAL]]
        try:
            with np.errstate(all="ignore"):  # Some cases overflow on purpose.
                result = kernel(*required, **dict(slots[_POSITIONAL:]), **attributes)
            output = as_array(result)
        except NotImplementedError as error:
            self._reply(_REFUSED, str(error) or _account(error))
        except Exception as error:
            self._reply(_CRASHED, _account(error))
        else:
            if (output.dtype, output.shape) == (dtype, shape):
                self._reply(_DONE, payload=output.tobytes())
            else:
                found = "None" if result is None else f"{output.dtype} {list(output.shape)}"
                self._reply(_WRONG, f"{name} is {found}, expected {dtype} {list(shape)}")

    def _read(self, size: int) -> bytes:
        data = self._stream.read(size)
        if len(data) != size:
            raise _Closed
        return data

    def _number(self) -> int:
        return int.from_bytes(self._read(8), "little", signed=True)

    def _text(self) -> str:
        return self._read(self._number()).decode(errors="replace")

    def _type(self) -> tuple[np.dtype[Any], tuple[int, ...]]:
        dtype = DTYPES[self._number()]
        return dtype, tuple(self._number() for _ in range(self._number()))

    def _array(self) -> Array:
        """The array is read-only, so no call can spoil a constant for the next."""
        dtype, shape = self._type()
        data = self._read(self._number())
        if dtype in FOUR_BIT_DTYPES:
            data = Packed(data, dtype, shape).unpacked().tobytes()
        return np.frombuffer(data, dtype).reshape(shape)

    def _reply(self, status: int, message: str = "", payload: bytes = b"") -> None:
        text = message[:_LONGEST_MESSAGE].encode(errors="replace")
        header = _MARKER + struct.pack("<qq", status, len(text))
        self._stream.write(header + text + struct.pack("<q", len(payload)))
        self._stream.write(payload)
        self._stream.flush()
