"""Builds an int8 ONNX graph from the weights of a BERT cross-encoder. It scores one pair a run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]

# Seven bits, the quantiser's `reduce_range`: with eight, sums saturate on x86 without VNNI.
_WEIGHT_RANGE = 64
_RUNTIME = "com.microsoft"  # onnxruntime's own operators


def build(config: Mapping[str, Any], weights: Mapping[str, Array]) -> ModelProto:
    return _Bert(config, weights).model()


def _quantised(matrix: Array, steps: int) -> tuple[Array, Array]:
    """Whole numbers, and a scale for each row."""
    scale = np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-12) / steps
    return np.round(matrix / scale).astype(np.int8), scale


class _Bert:
    """Each method adds nodes, and returns the name of their output."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Array]) -> None:
        self._config = config
        self._weights = {name: w.astype(np.float32, copy=False) for name, w in weights.items()}
        self._nodes: list[NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self) -> ModelProto:
        *layers, last = (
            f"bert.encoder.layer.{n}" for n in range(self._config["num_hidden_layers"])
        )
        tokens = self._embeddings()
        for name in layers:
            tokens = self._layer(tokens, tokens, name)
        # The score is read from the first token, so the last layer updates no other.
        first = self._layer(self._op("Slice", tokens, [0], [1], [1]), tokens, last)
        pooled = self._op("Tanh", self._exact(self._op("Flatten", first), "bert.pooler.dense"))
        logit = self._exact(pooled, "classifier")

        inputs = [
            helper.make_tensor_value_info(name, TensorProto.INT64, [1, "tokens"])
            for name in ("input_ids", "token_type_ids")
        ]
        output = helper.make_tensor_value_info(logit, TensorProto.FLOAT, [1, "labels"])
        return helper.make_model(
            helper.make_graph(self._nodes, "cross-encoder", inputs, [output], self._constants),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid(_RUNTIME, 1)],
            ir_version=9,
        )

    def _embeddings(self) -> str:
        words, positions, types = (
            self._weights[f"bert.embeddings.{kind}_embeddings.weight"]
            for kind in ("word", "position", "token_type")
        )
        rows, scales = (self._op("Gather", part, "input_ids") for part in _quantised(words, 127))
        word = self._op("Mul", self._op("Cast", rows, to=TensorProto.FLOAT), scales)
        position = self._op("Slice", positions, [0], self._op("Shape", "input_ids", start=1))
        segment = self._op("Gather", types, "token_type_ids")
        return self._add_and_norm(self._op("Add", word, position), segment, "bert.embeddings")

    def _layer(self, updated: str, tokens: str, name: str) -> str:
        attended = self._op(
            "MultiHeadAttention",
            self._dense(updated, f"{name}.attention.self.query"),
            self._dense(tokens, f"{name}.attention.self.key"),
            self._dense(tokens, f"{name}.attention.self.value"),
            domain=_RUNTIME,
            num_heads=self._config["num_attention_heads"],
        )
        attended = self._dense(attended, f"{name}.attention.output.dense")
        updated = self._add_and_norm(updated, attended, f"{name}.attention.output")
        inner = self._op("Gelu", self._dense(updated, f"{name}.intermediate.dense"))
        outer = self._dense(inner, f"{name}.output.dense")
        return self._add_and_norm(updated, outer, f"{name}.output")

    def _dense(self, value: str, name: str) -> str:
        weight, bias = self._parameters(name)
        rows, scales = _quantised(weight, _WEIGHT_RANGE)
        inputs = (value, rows.T, scales.ravel(), "", bias)  # no zero point
        return self._op("DynamicQuantizeMatMul", *inputs, domain=_RUNTIME)

    def _exact(self, value: str, name: str) -> str:
        return self._op("Gemm", value, *self._parameters(name), transB=1)

    def _add_and_norm(self, left: str, right: str, name: str) -> str:
        inputs = (self._op("Add", left, right), *self._parameters(f"{name}.LayerNorm"))
        return self._op("LayerNormalization", *inputs, epsilon=self._config["layer_norm_eps"])

    def _parameters(self, name: str) -> tuple[Array, Array]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _op(self, kind: str, *inputs: str | Array | list[int], **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"{kind}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Array | list[int]) -> str:
        name = f"constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
