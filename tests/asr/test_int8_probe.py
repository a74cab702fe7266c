import subprocess
import sys

import numpy as np
import onnx

from wsbridge.asr.int8_probe import GRAPH_PATH, get_safe_weight_range
from wsbridge.asr.onnx_graph import GraphBuilder
from wsbridge.core.onnx_session import open_session

GRAPH_SOURCE = """
<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
probe (float[64, 1024] rows) => (float[64, 1024] sums)
<int64[2] weight_shape = {1024, 1024}, int64[1] scale_shape = {1024}>
{
    weight = ConstantOfShape <value = int8[1] {127}> (weight_shape)
    scale = ConstantOfShape <value = float[1] {0.007874016}> (scale_shape)
    sums = com.microsoft.DynamicQuantizeMatMul (rows, weight, scale)
}
"""


def test_graph_file_matches_its_source():
    assert onnx.load(GRAPH_PATH) == onnx.parser.parse_model(GRAPH_SOURCE)


def test_safe_weight_range_is_the_largest_that_does_not_saturate():
    def is_exact(weight_range):
        graph, ones = GraphBuilder(weight_range), np.ones((64, 64), np.float32)
        graph.add_output("sums", graph.add_linear(graph.add_input("rows"), ones))
        session = open_session(graph.build_model().SerializeToString(), threads=1)
        return np.allclose(session.run(None, {"rows": ones}), 64, rtol=0.01)

    assert get_safe_weight_range() == max(filter(is_exact, (63, 127)))


def test_loading_a_converted_model_does_not_import_onnx():
    modules = ("inference.worker", "asr.whisper.loading", "asr.parakeet.resources")
    imports = ", ".join(f"wsbridge.{name}" for name in modules)
    program = f"import sys, {imports}; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0
