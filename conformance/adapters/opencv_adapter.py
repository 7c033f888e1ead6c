"""OpenCV's dnn module. Option: threads."""

from nbits_adapter import Array, Run, needs, only_options, options, serve

with needs("opencv-python-headless"):
    import cv2
    import onnx


def load(model: str) -> Run:
    net = cv2.dnn.readNetFromONNX(model)
    names = [output.name for output in onnx.load(model, load_external_data=False).graph.output]

    def run(inputs: dict[str, Array]) -> list[Array]:
        for name, array in inputs.items():
            net.setInput(array, name)
        return list(net.forward(names))

    return run


if __name__ == "__main__":
    only_options("threads")
    if "threads" in options():
        cv2.setNumThreads(int(options()["threads"]))
    serve(load, "OpenCV", cv2.__version__, options())
