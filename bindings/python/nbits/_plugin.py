"""Our kernels inside ONNX Runtime."""

import threading
from typing import Any

from ._paths import PLUGIN

_PROVIDER = "nbits"
_registering = threading.Lock()


def session_options(options: Any = None, **provider_options: int | str) -> Any:
    """Returns onnxruntime.SessionOptions with which a session runs both operators on our kernels.

    It adds the plug-in to `options`, or to new ones. Give the session no `providers` besides.
    The provider's options are `fuse`, `isa` and `threads`.
    """
    import onnxruntime as ort

    if not hasattr(ort, "register_execution_provider_library"):
        raise ImportError(f"onnxruntime is {ort.__version__}, expected 1.24 or later")

    def devices() -> list[Any]:
        return [device for device in ort.get_ep_devices() if device.ep_name == _PROVIDER]

    with _registering:
        if not devices():
            ort.register_execution_provider_library(_PROVIDER, str(PLUGIN))
    options = ort.SessionOptions() if options is None else options
    texts = {name: str(value) for name, value in provider_options.items()}
    options.add_provider_for_devices(devices()[:1], texts)
    return options
