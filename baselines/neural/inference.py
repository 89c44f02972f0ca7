"""Making a trained network ready to predict: its device, its precision, and int8 through ONNX Runtime."""

import os
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from baselines.neural.backbone import DTYPES, best_device, longest_input
from baselines.progress import say
from baselines.recipes.settings import Runtime
from scorer.cli.shared import require_extra
from scorer.reading.problems import InputError

# How much validation score `prediction.int8 = "auto"` may give up.
INT8_TOLERANCE = 0.005
# A layer stays in float32 if int8 would change a token's output by more than this share, on average.
_LAYER_TOLERANCE = 0.04
_PROBE = (
    "A 54-year-old woman was admitted with chest pain and fever (38.9 C). Her blood pressure was normal, "
    "but the scan showed pneumonia, so we started antibiotics. Will she need surgery?"
)
# Seven bits, since a CPU without VNNI adds pairs of products in 16 bits and would overflow with eight.
_LARGEST_WEIGHT = 63
# Each token is scaled apart. Under one scale for a batch, a few huge activations round the rest to zero.
_GRAPH = """
<ir_version: 9, opset_import: ["": 17, "com.microsoft": 1]>
layer (float[tokens, inputs] x) => (float[tokens, outputs] y) <float tiny = {1e-12}> {
    sizes = Abs(x)
    largest = ReduceMax<axes = [1]>(sizes)
    scales = Max(largest, tiny)
    scaled = Div(x, scales)
    product = com.microsoft.DynamicQuantizeMatMul(scaled, weights, steps)
    restored = Mul(product, scales)
    y = Add(restored, bias)
}
"""


def ready_to_predict(network: Any, settings: Runtime, tokenizer: Any) -> None:
    """Changes `network.encoder` in place, so it cannot be trained or saved afterwards.

    In half precision the encoder's states are of that type, and the head is left in float32.
    """
    if settings.int8 == "auto":
        raise InputError('prediction.int8 = "auto" needs validation data; set it with `baselines tune`')
    network.eval().to(device := best_device())
    eight_bit = settings.int8 and device.type == "cpu"
    if precision := "fp32" if eight_bit else settings.precision:
        # Buffers keep their type, as in training: rotary frequencies in half precision would shift positions.
        for parameter in network.encoder.parameters():
            parameter.data = parameter.data.to(DTYPES[precision])
    if eight_bit:
        _quantise(network.encoder, tokenizer)


def int8_is_safe(exact_score: float, int8_score: float) -> bool:
    """The verdict for `prediction.int8 = "auto"`, from the two validation scores."""
    safe = int8_score >= exact_score - INT8_TOLERANCE
    say(
        f"Validation score {int8_score:.4f} with int8 and {exact_score:.4f} without, "
        f"so the run predicts {'with' if safe else 'without'} it"
    )
    return safe


class Int8Linear(nn.Module):
    """One layer at a time needs no export of the model, so it suits every architecture."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        # Its uploader starts on import, and `disable_telemetry_events` does not stop it.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnx.parser
        import onnxruntime

        weights = layer.weight.detach().numpy().T
        steps = np.abs(weights).max(axis=0).clip(min=1e-12) / _LARGEST_WEIGHT
        bias = np.zeros_like(steps) if layer.bias is None else layer.bias.detach().numpy()
        constants = {"weights": np.round(weights / steps).astype(np.int8), "steps": steps, "bias": bias}
        model = onnx.parser.parse_model(_GRAPH)
        model.graph.initializer.extend(onnx.numpy_helper.from_array(constants[key], key) for key in constants)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        # The layers run in turn, so an idle one must hold on to neither cores nor memory.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        options.enable_cpu_mem_arena = False
        onnxruntime.disable_telemetry_events()
        self.session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def forward(self, states: Tensor) -> Tensor:
        (outputs,) = self.session.run(None, {"x": states.detach().flatten(end_dim=-2).numpy()})
        return torch.from_numpy(outputs).unflatten(0, states.shape[:-1])


def _quantise(encoder: Any, tokenizer: Any) -> None:
    require_extra("neural", "onnx", "onnxruntime")
    calls = _probe(encoder, tokenizer)
    for name, layer in list(encoder.named_modules()):
        if layer in calls:
            states, exact = calls.pop(layer)
            candidate = Int8Linear(layer)
            errors = (candidate(states) - exact).norm(dim=-1) / exact.norm(dim=-1).clamp(min=1e-12)
            if errors.mean() <= _LAYER_TOLERANCE:
                encoder.set_submodule(name, candidate)


def _probe(encoder: Any, tokenizer: Any) -> dict[nn.Linear, tuple[Tensor, Tensor]]:
    """What each linear layer is given and gives. The text is fixed, so the choice of layers is too."""
    calls = {}

    def keep(layer: nn.Linear, inputs: tuple[Tensor], outputs: Tensor) -> None:
        calls[layer] = inputs[0].clone(), outputs.clone()

    hooks = [layer.register_forward_hook(keep) for layer in encoder.modules() if type(layer) is nn.Linear]
    longest = min(64, longest_input(encoder, tokenizer))
    ids = torch.tensor([tokenizer(_PROBE, truncation=True, max_length=longest)["input_ids"]])
    with torch.no_grad():
        encoder(input_ids=ids, attention_mask=torch.ones_like(ids))
    for hook in hooks:
        hook.remove()
    return calls
