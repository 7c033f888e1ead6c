"""The declarations of nbits.h for ctypes, which releases the GIL during each call."""

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p

from ._paths import LIBRARY

OK, REFUSED, FAILED, WRONG = range(4)
UNKNOWN = -1
MAX_RANK = 64


class Error(RuntimeError):
    """nbits could not do what was asked. This is no verdict on a kernel."""


class RefusedError(Error, ValueError):
    """The operands or the attributes break a rule of the operator, which `rule` names."""

    rule = ""


class Tensor(ctypes.Structure):
    _fields_ = [
        ("type", c_int32),
        ("rank", c_int32),
        ("dims", POINTER(c_int64)),
        ("data", c_void_p),
        ("bytes", c_size_t),
    ]


class Attribute(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("value", c_int64)]


class Node(ctypes.Structure):
    _fields_ = [
        ("op_type", c_char_p),
        ("attributes", POINTER(Attribute)),
        ("attribute_count", c_size_t),
        ("inputs", POINTER(POINTER(Tensor))),
        ("input_count", c_size_t),
    ]


class Shape(ctypes.Structure):
    _fields_ = [
        ("type", c_int32),
        ("rank", c_int32),
        ("dims", c_int64 * MAX_RANK),
        ("bytes", c_int64),
    ]


class Options(ctypes.Structure):
    _fields_ = [
        ("isa", c_char_p),
        ("threads", c_int32),
        ("parallel_for", c_void_p),
        ("user", c_void_p),
    ]


class Comparison(ctypes.Structure):
    _fields_ = [("elements", c_int64), ("not_judged", c_int64), ("wrong", c_int64)]


library = ctypes.CDLL(str(LIBRARY))


def _declare(name: str, result: type | None, *arguments: type) -> None:
    function = getattr(library, name)
    function.restype = result
    function.argtypes = arguments


_node, _tensor, _handle = POINTER(Node), POINTER(Tensor), c_void_p
_declare("nbits_version", c_char_p)
_declare("nbits_error", c_char_p)
_declare("nbits_error_rule", c_char_p)
_declare("nbits_check", c_int, _node, POINTER(Shape))
_declare("nbits_from_dequantize_linear", c_int, _node, POINTER(_node))
_declare("nbits_node_destroy", None, _node)
_declare("nbits_run_reference", c_int, _node, c_void_p, c_size_t)
_declare("nbits_tolerance", c_int, _node, c_int, c_void_p, c_size_t)
_declare("nbits_compare", c_int, _node, c_int, _tensor, POINTER(Comparison))
_declare("nbits_context_create", c_int, POINTER(Options), POINTER(_handle))
_declare("nbits_context_destroy", None, _handle)
_declare("nbits_context_isa", c_char_p, _handle)
_declare("nbits_run", c_int, _handle, _node, c_void_p, c_size_t)
_declare("nbits_prepare", c_int, _handle, _node, POINTER(_handle))
_declare("nbits_weights_destroy", None, _handle)
_declare("nbits_check_prepared", c_int, _handle, _tensor, _tensor, POINTER(Shape))
_declare("nbits_run_prepared", c_int, _handle, _handle, _tensor, _tensor, c_void_p, c_size_t)

__version__: str = library.nbits_version().decode()


def ensure(status: int) -> None:
    """Raises the calling thread's last error, unless `status` is OK."""
    __tracebackhide__ = True
    if status == OK:
        return
    message = library.nbits_error().decode(errors="replace")
    if status == WRONG:
        raise AssertionError(message)
    if status == REFUSED:
        rule = library.nbits_error_rule().decode()
        refusal = RefusedError(f"{message} [{rule}]")
        refusal.rule = rule
        raise refusal
    raise Error(message)
