"""Quantizes two published models with their publishers' own tools, for time_models.py.

python make_models.py DIRECTORY

It needs onnxruntime, onnxruntime-genai, onnx, onnx_ir, torch and transformers. Beside the models
it stores the tokens of a text, as minilm.tokens.npy and smollm2.tokens.npy.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnxruntime.quantization import QuantFormat
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from tokenizers import Tokenizer

MINILM = "Xenova/all-MiniLM-L6-v2"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
WITH_TABLES = ("MatMul", "Gather")
MINILM_FORMS: dict[str, dict[str, Any]] = {
    "minilm": {},
    "minilm-dequantize": {"quant_format": QuantFormat.QDQ},
    "minilm-int4-tables": {"op_types_to_quantize": WITH_TABLES, "is_symmetric": True},
    "minilm-uint4-tables": {"op_types_to_quantize": WITH_TABLES, "is_symmetric": False},
    "minilm-level1": {"accuracy_level": 1},
    "minilm-level4": {"accuracy_level": 4},
}


def save_tokens(repository: str, path: Path) -> None:
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    np.save(path, np.array(tokenizer.encode(json.__doc__).ids, np.int64))


def make_minilm(directory: Path) -> None:
    # The DequantizeLinear form needs opset 21.
    original = onnx.load(hf_hub_download(MINILM, "onnx/model.onnx"))
    converted = onnx.version_converter.convert_version(original, 21)
    converted.ir_version = 10
    for name, settings in MINILM_FORMS.items():
        model = onnx.load_from_string(converted.SerializeToString())
        quantizer = MatMulNBitsQuantizer(model, block_size=32, **settings)
        quantizer.process()
        quantizer.model.save_model_to_file(str(directory / f"{name}.onnx"))
    save_tokens(MINILM, directory / "minilm.tokens.npy")


def make_smollm2(directory: Path) -> None:
    builder = [sys.executable, "-m", "onnxruntime_genai.models.builder"]
    places = ["-o", str(directory / "smollm2"), "-c", str(directory / "cache")]
    settings = ["-m", SMOLLM2, "-p", "int4", "-e", "cpu", "--extra_options", "hf_token=false"]
    subprocess.run(builder + places + settings, check=True)
    save_tokens(SMOLLM2, directory / "smollm2.tokens.npy")


if __name__ == "__main__":
    (target,) = map(Path, sys.argv[1:])
    target.mkdir(parents=True, exist_ok=True)
    make_minilm(target)
    make_smollm2(target)
