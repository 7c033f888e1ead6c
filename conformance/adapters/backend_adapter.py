"""Any module that implements ONNX's Python backend interface.

Options: module, such as onnxruntime.backend, and device. The module is also looked for in the
current directory.
"""

import importlib
import os
import sys

from nbits_adapter import Array, Run, give_up, needs, only_options, options, serve

with needs():
    import onnx

SETTINGS = options(module="", device="CPU")
only_options("module", "device", "threads")
if not SETTINGS["module"]:
    give_up("found no module, expected --option module=NAME")
PACKAGE = SETTINGS["module"].partition(".")[0]
sys.path.append(os.getcwd())
# ONNX Runtime's backend would otherwise skip every model that imports com.microsoft.
os.environ.setdefault("ALLOW_RELEASED_ONNX_OPSET_ONLY", "0")
with needs(PACKAGE):
    BACKEND = importlib.import_module(SETTINGS["module"])


def load(model: str) -> Run:
    prepared = BACKEND.prepare(onnx.load(model), SETTINGS["device"])

    def run(inputs: dict[str, Array]) -> list[Array]:
        return list(prepared.run(list(inputs.values())))

    return run


if __name__ == "__main__":
    if not hasattr(BACKEND, "prepare"):
        give_up(f"{SETTINGS['module']} has no function prepare, expected an ONNX backend")
    if not getattr(BACKEND, "supports_device", lambda _: True)(SETTINGS["device"]):
        give_up(f"device is '{SETTINGS['device']}', expected one that {PACKAGE} supports here")
    SETTINGS.pop("threads", None)  # The interface cannot pass it on, so no report may claim it.
    serve(load, PACKAGE, str(getattr(sys.modules[PACKAGE], "__version__", "")), SETTINGS)
