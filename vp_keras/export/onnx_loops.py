"""Letting a runtime see that the weights inside a loop are constant."""

import onnx


def hoist_invariants(graph: onnx.GraphProto) -> None:
    """Makes each loop read from outside it the values that it would pass on unchanged.

    tf2onnx carries the weights from step to step, so a runtime would lay them out anew in each.
    """
    for place in reversed(range(len(graph.node))):
        loop = graph.node[place]
        if loop.op_type != "Loop":
            continue
        body = onnx.helper.get_node_attr_value(loop, "body")
        copied = {node.output[0]: node.input[0] for node in body.node if node.op_type == "Identity"}
        # The inputs start with the count and the condition; the body's outputs, with the latter.
        for index in reversed(range(len(loop.input) - 2)):
            inner = body.output[1 + index].name
            while inner in copied:
                inner = copied[inner]
            if inner == body.input[2 + index].name:
                outer, after = loop.input[2 + index], loop.output[index]
                del loop.input[2 + index], loop.output[index]
                del body.input[2 + index], body.output[1 + index]
                body.node.insert(0, onnx.helper.make_node("Identity", [outer], [inner]))
                graph.node.insert(place, onnx.helper.make_node("Identity", [outer], [after]))
        hoist_invariants(body)
