"""Rewrites PyTorch's ONNX export of CAM++ in place. Graphs of other models are left as they are."""

from collections.abc import Mapping

import onnx
from onnx.helper import get_node_attr_value, make_node

# From a layer's mask to its segment means: each operator, and the index of the input to follow
_MASK_PATH = (
    *(("Sigmoid", 0), ("Conv", 0), ("Relu", 0), ("Conv", 0), ("Add", 1)),
    *(("Slice", 0), ("Reshape", 0), ("Expand", 0), ("Unsqueeze", 0), ("AveragePool", 0)),
)
_SEGMENT_INDICES = "segments/indices"


def fix_average_pooling(graph: onnx.GraphProto) -> None:
    """Clear `count_include_pad` on each `AveragePool` without padding.

    PyTorch's exports set it. ONNX Runtime 1.22 then divides a partial last window by the whole
    kernel size, which distorts CAM++'s embedding of any clip that is not a multiple of 2 s.
    """
    for node in graph.node:
        attributes = {attribute.name: attribute for attribute in node.attribute}
        is_padded = "pads" in attributes and any(attributes["pads"].ints)
        if node.op_type == "AveragePool" and "count_include_pad" in attributes and not is_padded:
            attributes["count_include_pad"].i = 0


def compute_masks_per_segment(graph: onnx.GraphProto) -> None:
    """Compute each context-aware mask once per segment, instead of once per frame.

    That removes two thirds of the nodes, and a fifth of the CPU time.
    """
    producers = {name: node for node in graph.node for name in node.output}
    nodes: list[onnx.NodeProto] = []
    has_indices = False
    for node in graph.node:
        nodes.append(node)
        if path := _match_mask_path(node, producers):
            add, pool, mask = path["Add"], path["AveragePool"], node.output[0]
            if not has_indices:  # All layers have the same frame count.
                nodes += _create_index_nodes(pool)
                has_indices = True
            add.input[1], node.output[0] = pool.output[0], f"{mask}/by_segment"
            nodes.append(make_node("Gather", [node.output[0], _SEGMENT_INDICES], [mask], axis=2))
    if has_indices:
        used_nodes = _select_used_nodes(nodes, {output.name for output in graph.output})
        graph.ClearField("node")
        graph.node.extend(used_nodes)


def _match_mask_path(
    sigmoid: onnx.NodeProto, producers: Mapping[str, onnx.NodeProto]
) -> dict[str, onnx.NodeProto]:
    """Return the nodes of `_MASK_PATH` by operator, or none if `sigmoid` does not start one."""
    path, node = {}, sigmoid
    for operator, input_index in _MASK_PATH:
        if node.op_type != operator:
            return {}
        path[operator], node = node, producers.get(node.input[input_index], onnx.NodeProto())
    return path


def _create_index_nodes(pool: onnx.NodeProto) -> list[onnx.NodeProto]:
    """Return nodes that compute the segment index of each frame of the input of `pool`."""
    [length] = get_node_attr_value(pool, "kernel_shape")
    constants = {"segments/0": 0, "segments/1": 1, "segments/axis": 2, "segments/length": length}
    return [
        *(make_node("Constant", [], [name], value_int=value) for name, value in constants.items()),
        make_node("Shape", [pool.input[0]], ["segments/shape"]),
        make_node("Gather", ["segments/shape", "segments/axis"], ["segments/end"]),
        make_node("Range", ["segments/0", "segments/end", "segments/1"], ["segments/frames"]),
        make_node("Div", ["segments/frames", "segments/length"], [_SEGMENT_INDICES]),
    ]


def _select_used_nodes(nodes: list[onnx.NodeProto], output_names: set[str]) -> list[onnx.NodeProto]:
    used_names, used_nodes = set(output_names), []
    for node in reversed(nodes):
        if not used_names.isdisjoint(node.output):
            used_names.update(node.input)
            used_nodes.append(node)
    return used_nodes[::-1]
