"""Converts the speaker models. `run_conversion` runs this module as a program.

Its arguments are the model's kind, and the input and output paths. On failure, it prints the cause.
"""

import sys
from pathlib import Path

import onnx
from onnxruntime.quantization import quantize_dynamic

from wsbridge.speakers.campplus import build_campplus
from wsbridge.speakers.checkpoint import read_state_dict
from wsbridge.speakers.export_rewriting import compute_masks_per_segment, fix_average_pooling


def convert_embedding_model(input_path: Path, output_path: Path) -> None:
    """Convert an ONNX file or a CAM++ checkpoint to ONNX with memory-mapped external weights."""
    is_onnx = input_path.suffix == ".onnx"
    model = onnx.load(input_path) if is_onnx else build_campplus(read_state_dict(input_path))
    fix_average_pooling(model.graph)
    compute_masks_per_segment(model.graph)
    onnx.save(model, output_path, save_as_external_data=True, location="speaker.weights")


def convert_segmentation_model(input_path: Path, output_path: Path) -> None:
    """Quantize the LSTM layers to int8, which saves a third of the model's CPU time."""
    quantize_dynamic(
        onnx.load(input_path),  # Given a path, it would write a temporary file beside the input.
        output_path,
        op_types_to_quantize=["LSTM"],
        per_channel=True,
        reduce_range=True,  # 8-bit weights saturate the accumulators of CPUs without VNNI.
    )


if __name__ == "__main__":
    converters = {"embedding": convert_embedding_model, "segmentation": convert_segmentation_model}
    try:
        converters[sys.argv[1]](*map(Path, sys.argv[2:]))
    # Raised by file I/O, Protocol Buffers, ZIP, pickle or a missing tensor
    except Exception as error:
        print(getattr(error, "strerror", None) or type(error).__name__, end="")
        sys.exit(1)
