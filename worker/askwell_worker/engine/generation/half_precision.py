"""Linear layers with 16-bit weights and 32-bit sums, for x86 processors that have no bfloat16.

Writing a few lines is bound by reading the weights, and FBGEMM's kernel does that in less than half the time.
"""

import torch
from torch import Tensor, nn


class _HalfLinear(nn.Module):
    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self._packed = torch.ops.quantized.linear_prepack_fp16(layer.weight, layer.bias)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = torch.ops.quantized.linear_dynamic_fp16(inputs, self._packed)
        return outputs


@torch.no_grad()
def halve_weights(model: nn.Module) -> None:
    """Does nothing on a processor that FBGEMM does not support."""
    if torch.backends.quantized.engine not in ("x86", "fbgemm"):
        return
    for parent in [*model.modules()]:
        for name, layer in parent.named_children():
            if type(layer) is nn.Linear:
                setattr(parent, name, _HalfLinear(layer))
