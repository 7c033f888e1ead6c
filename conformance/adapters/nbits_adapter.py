"""The adapter protocol of docs/adapters.md, for runtimes that are driven from Python.

An adapter gives `serve` a function that loads a model and returns a function that runs it.
What either raises is reported as a refusal, unless it is a mistake in the adapter's own code.

Importing this module turns off the telemetry of the runtimes that are imported after it.
"""

import dis
import json
import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

# numpy and onnx are imported late, so that `needs` can name all that is missing in one message.
if TYPE_CHECKING:
    import numpy as np

Array: TypeAlias = "np.ndarray[Any, Any]"
Run: TypeAlias = Callable[[dict[str, Array]], Iterable[Array]]
# The first function runs a model on an input that is in place. The second gives its outputs.
Bound: TypeAlias = tuple[Callable[[], object], Callable[[], Iterable[Array]]]

# The status with which nbits stops at once, in place of blaming every case.
CANNOT_START = 127

# Both settings hold for this process only. Without its telemetry package OpenVINO uses a stub.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
sys.modules.setdefault("openvino_telemetry", None)  # type: ignore[arg-type]


def give_up(message: str) -> NoReturn:
    print(message, file=sys.stderr)
    sys.exit(CANNOT_START)


@contextmanager
def needs(*packages: str) -> Iterator[None]:
    """Turns a failed import into the command that installs what is missing."""
    try:
        yield
    except ImportError as error:
        wanted = " ".join(dict.fromkeys([*packages, "onnx"]))
        give_up(
            f"{error}. Install it with `{sys.executable} -m pip install {wanted}`, "
            "or choose another Python with --python."
        )


def options(**defaults: str) -> dict[str, str]:
    """The defaults, overridden by the KEY=VALUE arguments that --option passes on."""
    given = dict(argument.split("=", 1) for argument in sys.argv[1:])
    for key, value in given.items():
        # An upper-case key is one of the runtime's own properties, which may be left to it.
        if not value and not key.isupper():
            give_up(f"the option {key} is empty, expected a value")
    return defaults | given


def only_options(*known: str) -> None:
    for key in options().keys() - known:
        give_up(f"found the option {key}, expected one of: {', '.join(known)}")


def is_mistake(error: Exception, adapter_module: str) -> bool:
    """Tells a bug in the adapter, or a broken installation, from a refusal of the model."""
    if isinstance(error, NameError | SyntaxError | ImportError):
        return True
    if not isinstance(error, AttributeError | TypeError | LookupError):
        return False
    # A runtime may refuse with one of these, and so may an adapter that raises it on purpose.
    innermost = error.__traceback__
    while innermost and innermost.tb_next:
        innermost = innermost.tb_next
    assert innermost
    frame = innermost.tb_frame
    on_purpose = frame.f_code.co_code[innermost.tb_lasti] == dis.opmap["RAISE_VARARGS"]
    return not on_purpose and frame.f_globals["__name__"] in ("__main__", __name__, adapter_module)


def read_tensor(path: Path) -> tuple[str, Array]:
    import onnx

    tensor = onnx.load_tensor(path)
    return tensor.name, onnx.numpy_helper.to_array(tensor, base_dir=str(path.parent))


def runner(bind: Callable[[Array], Bound]) -> Run:
    """Runs a model of one input with as little Python as possible, so that it can be timed.

    `bind` gets the input and does all the setting up. It is called again only for another input.
    """
    last: Array | None = None
    bound: Bound

    def outputs() -> Iterable[Array]:
        yield from bound[1]()

    def run(inputs: dict[str, Array]) -> Iterable[Array]:
        nonlocal last, bound
        (given,) = inputs.values()
        if given is not last:
            bound, last = bind(given), given
        bound[0]()
        return outputs()

    return run


def time_calls(
    run: Run, inputs: dict[str, Array], seconds: float
) -> tuple[list[float], Iterable[Array]]:
    """Returns the time of each call after the first, and the outputs of the last.

    Outputs that `run` converts lazily are never converted here.
    """
    times: list[float] = []
    run(inputs)
    deadline = time.perf_counter() + seconds
    while True:
        start = time.perf_counter()
        outputs = run(inputs)
        end = time.perf_counter()
        times.append(end - start)
        if end >= deadline:
            return times, outputs
        del outputs  # The next call may then reuse their memory.


def serve(
    load: Callable[[str], Run],
    name: str = "adapter",
    version: str = "",
    settings: Mapping[str, object] | None = None,
) -> None:
    """Answers requests until standard input ends."""
    with needs():
        import numpy as np
        import onnx

    # Replies get standard output to themselves, and what the runtime prints goes to the other.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    loaded: dict[str, Run] = {}
    for line in sys.stdin.buffer:
        request = json.loads(line)
        reply: dict[str, object] = {"status": "ok"}
        try:
            model = request["model"]
            if model not in loaded:
                loaded.clear()
                loaded[model] = load(model)
            run = loaded[model]
            inputs = dict(read_tensor(Path(path)) for path in request["inputs"])
            if "repeat_seconds" in request:
                reply["seconds"], outputs = time_calls(run, inputs, request["repeat_seconds"])
            else:
                outputs = run(inputs)
            outputs = list(outputs)
        except Exception as error:
            if is_mistake(error, getattr(load, "__module__", "")):
                raise
            reply = {"status": "refused", "message": str(error) or type(error).__name__}
        else:
            for j, output in enumerate(outputs):
                path = Path(request["output_dir"], f"output_{j}.pb")
                onnx.save_tensor(onnx.numpy_helper.from_array(np.asarray(output)), path)
        identity = {"name": name, "version": version, "settings": settings or {}}
        print(json.dumps(reply | identity), file=replies, flush=True)
