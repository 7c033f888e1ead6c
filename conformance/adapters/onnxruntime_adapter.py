"""ONNX Runtime.

Options: provider, threads, optimization (disable, basic, extended or all), provider.KEY for an
option of the provider, and any dotted session configuration key. With plugin, which is the path of
a library or the name of a package that has one, the provider is the one that it holds. With
io_binding=1 the input and the outputs are bound once, which is the fastest way to repeat a call.
"""

import ctypes
import functools
import importlib
import os
import platform
from collections.abc import Iterator
from typing import Any

from nbits_adapter import Array, Bound, Run, give_up, needs, options, runner, serve

with needs("onnxruntime"):
    import numpy as np
    import onnx
    import onnxruntime as ort

SETTINGS = options(provider="CPUExecutionProvider", threads="0", optimization="all")
LEVELS = {
    "disable": ort.GraphOptimizationLevel.ORT_DISABLE_ALL,
    "basic": ort.GraphOptimizationLevel.ORT_ENABLE_BASIC,
    "extended": ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED,
    "all": ort.GraphOptimizationLevel.ORT_ENABLE_ALL,
}
BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)


def register_plugin() -> list[Any]:
    """The devices that the library adds."""
    path = SETTINGS["plugin"]
    if path.isidentifier() and not os.path.exists(path):
        with needs(path):
            path = importlib.import_module(path).get_library_path()
    built_in = {device.ep_name for device in getattr(ort, "get_ep_devices", list)()}
    try:
        ort.register_execution_provider_library("plugin", os.path.realpath(path))
    except Exception as error:
        give_up(f"ONNX Runtime {ort.__version__} cannot load the plug-in {path}: {error}")
    devices = [device for device in ort.get_ep_devices() if device.ep_name not in built_in]
    if not devices:
        give_up(f"the plug-in {path} offers no device, expected one")
    SETTINGS.update(provider=devices[0].ep_name, plugin=os.path.basename(path))
    return devices[:1]


def check_settings() -> None:
    # ONNX Runtime itself would fall back on its CPU provider, which is not what was asked for.
    choices = {"provider": ort.get_available_providers(), "optimization": list(LEVELS)}
    if "plugin" in SETTINGS and "provider" in options():
        give_up("found both plugin and provider, expected one of them")
    for key, value in SETTINGS.items():
        if key in choices and value not in choices[key]:
            give_up(f"{key} is '{value}', expected one of {', '.join(choices[key])}")
        if key == "threads" and not value.isdecimal():
            give_up(f"threads is '{value}', expected a number")
        if key not in [*choices, "threads", "plugin", "io_binding"] and "." not in key:
            give_up(
                f"found the option {key}, expected {', '.join(choices)}, threads, plugin or a.key"
            )


def to_value(array: Array) -> ort.OrtValue:
    if array.dtype.type.__module__ == "numpy":
        return ort.OrtValue.ortvalue_from_numpy(array)
    # ONNX Runtime does not know the types of ml_dtypes, so it gets their bytes as ONNX packs them.
    tensor = onnx.numpy_helper.from_array(array)
    value = ort.OrtValue.ortvalue_from_shape_and_type(array.shape, tensor.data_type)
    ctypes.memmove(value.data_ptr(), tensor.raw_data, len(tensor.raw_data))
    return value


def to_array(value: ort.OrtValue) -> Array:
    if value.element_type() != onnx.TensorProto.BFLOAT16:
        return np.asarray(value.numpy())
    data = ctypes.string_at(value.data_ptr(), value.tensor_size_in_bytes())
    return np.frombuffer(data, BFLOAT16).reshape(value.shape())


def open_session(model: str, entries: dict[str, str], **keywords: Any) -> ort.InferenceSession:
    config = ort.SessionOptions()
    config.log_severity_level = 4
    config.intra_op_num_threads = int(SETTINGS["threads"])
    config.graph_optimization_level = LEVELS[SETTINGS["optimization"]]
    provider_options = {}
    for key, value in (SETTINGS | entries).items():
        if key.startswith("provider."):
            provider_options[key.removeprefix("provider.")] = value
        elif "." in key:
            config.add_session_config_entry(key, value)
    if PLUGIN_DEVICES:
        config.add_provider_for_devices(PLUGIN_DEVICES, provider_options)
    providers = None if PLUGIN_DEVICES else [(SETTINGS["provider"], provider_options)]
    return ort.InferenceSession(model, config, providers, enable_fallback=False, **keywords)


def quantized_nodes(model: onnx.ModelProto) -> list[str]:
    """Lists the operators of the nodes under test, with those in subgraphs and functions."""
    found = []
    nodes = [node for body in [model.graph, *model.functions] for node in body.node]
    while nodes:
        node = nodes.pop()
        if node.domain == "com.microsoft":
            found.append(node.op_type)
        nodes += [inner for attribute in node.attribute for inner in attribute.g.node]
    return found


def count_taken(session: ort.InferenceSession, operators: list[str]) -> int:
    """Counts the nodes of these operators that the provider has taken. It must not leave any."""
    taken = 0
    for part in session.get_provider_graph_assignment_info():
        count = sum(node.op_type in operators for node in part.get_nodes())
        if count and part.ep_name != SETTINGS["provider"]:
            raise RuntimeError(f"{SETTINGS['provider']} leaves the node to {part.ep_name}")
        taken += count
    return taken


def open_on_provider(model: str) -> ort.InferenceSession:
    """Opens a session in which the chosen provider itself computes every quantized node.

    ONNX Runtime hands its CPU provider any node that another declines, and any node whose inputs
    are all constant. The standard operators around the quantized ones may run there.
    """
    if SETTINGS["provider"] == "CPUExecutionProvider":
        return open_session(model, {})
    unfolded = {"disabled_optimizers": ["ConstantFolding"]}
    if not hasattr(ort.InferenceSession, "get_provider_graph_assignment_info"):
        return open_session(model, {"session.disable_cpu_ep_fallback": "1"}, **unfolded)
    recording = {"session.record_ep_graph_assignment_info": "1"}
    session = open_session(model, recording)
    written = quantized_nodes(onnx.load(model, load_external_data=False))
    if count_taken(session, written) < len(written):
        del session
        session = open_session(model, recording, **unfolded)
        count_taken(session, written)
    return session


def load(model: str) -> Run:
    session = open_on_provider(model)
    names = [output.name for output in session.get_outputs()]

    def run(inputs: dict[str, Array]) -> Iterator[Array]:
        values = {name: to_value(array) for name, array in inputs.items()}
        return map(to_array, session.run_with_ort_values(names, values))

    def bind(given: Array) -> Bound:
        binding = session.io_binding()
        binding.bind_ortvalue_input(session.get_inputs()[0].name, to_value(given))
        for name in names:
            binding.bind_output(name)
        call = functools.partial(session.run_with_iobinding, binding)
        return call, lambda: map(to_array, binding.get_outputs())

    return runner(bind) if SETTINGS.get("io_binding") == "1" else run


if __name__ == "__main__":
    check_settings()
    PLUGIN_DEVICES = register_plugin() if "plugin" in SETTINGS else []
    if platform.machine() != "x86_64":
        SETTINGS["machine"] = platform.machine()  # Under an emulator the host's CPU says nothing.
    serve(load, "onnxruntime", ort.__version__, SETTINGS)
