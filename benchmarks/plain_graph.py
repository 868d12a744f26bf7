"""The yardstick for speed: BERT in plain operators, under onnxruntime's own int8 quantiser."""

import json
import logging

import numpy as np
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file


def write_plain_graph(source, target):
    from onnxruntime.quantization import QuantType, quantize_dynamic

    config = json.loads((source / "config.json").read_bytes())
    weights = load_file(source / "model.safetensors")
    width, heads = config["hidden_size"], config["num_attention_heads"]
    nodes, constants = [], []

    def op(kind, *inputs, **attributes):
        names = []
        for value in inputs:
            if not isinstance(value, str):
                constants.append(numpy_helper.from_array(np.asarray(value), f"c{len(constants)}"))
                value = constants[-1].name
            names.append(value)
        nodes.append(helper.make_node(kind, names, [f"n{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def dense(x, name):
        return op("Add", op("MatMul", x, weights[f"{name}.weight"].T), weights[f"{name}.bias"])

    def norm(x, name):
        scale, bias = weights[f"{name}.LayerNorm.weight"], weights[f"{name}.LayerNorm.bias"]
        return op("LayerNormalization", x, scale, bias, epsilon=config["layer_norm_eps"])

    def by_head(x, perm):
        return op("Transpose", op("Reshape", x, [1, -1, heads, width // heads]), perm=perm)

    def embedding(name):
        return weights[f"bert.embeddings.{name}_embeddings.weight"]

    x = op("Slice", embedding("position"), [0], op("Shape", "input_ids", start=1))
    x = op("Add", op("Gather", embedding("word"), "input_ids"), x)
    x = norm(
        op("Add", x, op("Gather", embedding("token_type"), "token_type_ids")), "bert.embeddings"
    )
    for number in range(config["num_hidden_layers"]):
        at = f"bert.encoder.layer.{number}"
        q, k, v = (dense(x, f"{at}.attention.self.{name}") for name in ("query", "key", "value"))
        scores = op("MatMul", by_head(q, [0, 2, 1, 3]), by_head(k, [0, 2, 3, 1]))
        shares = op("Softmax", op("Mul", scores, np.float32((width // heads) ** -0.5)))
        mixed = op("Transpose", op("MatMul", shares, by_head(v, [0, 2, 1, 3])), perm=[0, 2, 1, 3])
        mixed = dense(op("Reshape", mixed, [1, -1, width]), f"{at}.attention.output.dense")
        x = norm(op("Add", x, mixed), f"{at}.attention.output")
        inner = op("Gelu", dense(x, f"{at}.intermediate.dense"))
        x = norm(op("Add", x, dense(inner, f"{at}.output.dense")), f"{at}.output")
    logits = dense(op("Tanh", dense(op("Gather", x, 0, axis=1), "bert.pooler.dense")), "classifier")

    inputs = [
        helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
        for name in ("input_ids", "token_type_ids")
    ]
    output = helper.make_tensor_value_info(logits, TensorProto.FLOAT, [1, 1])
    graph = helper.make_graph(nodes, "plain", inputs, [output], constants)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
    logging.disable(logging.WARNING)  # advice on pre-processing
    quantize_dynamic(
        model, target, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
    )
    logging.disable(logging.NOTSET)
