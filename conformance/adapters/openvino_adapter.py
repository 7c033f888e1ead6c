"""OpenVINO.

Options: device, threads, and any property by its upper-case name. Left to itself OpenVINO computes
in BFLOAT16 or quantizes activations, so the defaults here turn both off. An empty value leaves a
property to OpenVINO.
"""

from collections.abc import Iterator

from nbits_adapter import Array, Run, give_up, needs, options, serve

with needs("openvino"):
    import numpy as np
    import onnx
    import openvino as ov

SETTINGS = options(
    device="CPU", threads="", INFERENCE_PRECISION_HINT="f32", DYNAMIC_QUANTIZATION_GROUP_SIZE="0"
)
BFLOAT16 = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.BFLOAT16)
CORE = ov.Core()


def configure() -> None:
    # AUTO, HETERO and their like would let one device take the credit for another's work.
    devices = CORE.available_devices
    if SETTINGS["device"] not in [*devices, *(device.partition(".")[0] for device in devices)]:
        give_up(f"device is '{SETTINGS['device']}', expected one of {', '.join(devices)}")
    properties = {
        "INFERENCE_NUM_THREADS" if key == "threads" else key: value
        for key, value in SETTINGS.items()
        if value and key != "device"
    }
    try:
        CORE.set_property(SETTINGS["device"], properties)
        CORE.get_property(SETTINGS["device"], "FULL_DEVICE_NAME")
    except RuntimeError as error:
        give_up(f"OpenVINO does not take the settings {SETTINGS}: {error}")


def to_tensor(array: Array) -> ov.Tensor:
    kind = ov.Type.bf16 if array.dtype == BFLOAT16 else ov.Type(array.dtype)
    tensor = ov.Tensor(kind, array.shape)
    tensor.data.view(array.dtype)[...] = array
    return tensor


def to_array(tensor: ov.Tensor) -> Array:
    array = np.asarray(tensor.data)
    return array.view(BFLOAT16) if tensor.element_type == ov.Type.bf16 else array


def compile_model(model: str) -> ov.CompiledModel:
    try:
        return CORE.compile_model(model, SETTINGS["device"])
    except RuntimeError as error:
        # Refusals are grouped by how they end, and this ending is the same for every cause.
        raise RuntimeError(str(error).partition("\nSummary:")[0].strip()) from None


def load(model: str) -> Run:
    compiled = compile_model(model)
    for key in ("INFERENCE_PRECISION_HINT", "DYNAMIC_QUANTIZATION_GROUP_SIZE"):
        if key in compiled.get_property("SUPPORTED_PROPERTIES"):
            value = compiled.get_property(key)
            SETTINGS[key] = value.get_type_name() if isinstance(value, ov.Type) else str(value)
    request = compiled.create_infer_request()
    # Inputs are bound by name, because OpenVINO drops those that are empty.
    names = {name for port in compiled.inputs for name in port.names}
    bound: dict[str, Array] = {}

    def outputs() -> Iterator[Array]:
        yield from map(to_array, request.output_tensors)

    def run(inputs: dict[str, Array]) -> Iterator[Array]:
        for name in names:
            if bound.get(name) is not inputs[name]:
                request.set_tensor(name, to_tensor(inputs[name]))
                bound[name] = inputs[name]
        request.infer(share_outputs=True)
        return outputs()

    return run


if __name__ == "__main__":
    configure()
    serve(load, "openvino", ov.__version__, SETTINGS)
