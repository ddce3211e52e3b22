"""Exports ten architectures that no kernel or pass was tuned on, with seeded random weights.

Needs torch and transformers. Text models take embeddings, so that each model has one float input.
When work is tuned on one of these, another must take its place.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import torch
import transformers as hf

PICTURE, TEXT = "pixel_values", "inputs_embeds"
IMAGE, SOUND = (1, 3, 224, 224), (1, 32000)
# For each: how to make it, its input's keyword (None for the first) and the input's shape.
MODELS: dict[str, tuple[Callable[[], torch.nn.Module], str | None, tuple[int, ...]]] = {
    "bit": (lambda: hf.BitModel(hf.BitConfig()), PICTURE, IMAGE),
    "convnext_v2": (lambda: hf.ConvNextV2Model(hf.ConvNextV2Config()), PICTURE, IMAGE),
    "cvt": (lambda: hf.CvtModel(hf.CvtConfig()), PICTURE, IMAGE),
    "focalnet": (lambda: hf.FocalNetModel(hf.FocalNetConfig()), PICTURE, IMAGE),
    "dac": (
        lambda: hf.DacModel(hf.DacConfig(decoder_hidden_size=512)).decoder,
        None,
        (1, 1024, 50),
    ),
    "sew": (lambda: hf.SEWModel(hf.SEWConfig(num_hidden_layers=4)), None, SOUND),
    "wavlm": (lambda: hf.WavLMModel(hf.WavLMConfig(num_hidden_layers=2)), None, SOUND),
    "electra": (lambda: hf.ElectraModel(hf.ElectraConfig()), TEXT, (1, 128, 128)),
    "roformer": (
        lambda: hf.RoFormerModel(hf.RoFormerConfig(num_hidden_layers=4)),
        TEXT,
        (1, 128, 768),
    ),
    "squeezebert": (lambda: hf.SqueezeBertModel(hf.SqueezeBertConfig()), TEXT, (1, 128, 768)),
}


class FirstOutput(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, keyword: str | None) -> None:
        super().__init__()
        self.model, self.keyword = model, keyword

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        result = self.model(**{self.keyword: x}) if self.keyword else self.model(x)
        return result if isinstance(result, torch.Tensor) else result[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the files go into its folder `unseen`")
    parser.add_argument("--only", nargs="+", choices=list(MODELS), default=list(MODELS))
    args = parser.parse_args()
    folder = args.out / "unseen"
    folder.mkdir(parents=True, exist_ok=True)
    for name in args.only:
        make, keyword, shape = MODELS[name]
        torch.manual_seed(0)
        model = FirstOutput(make(), keyword).eval()
        with torch.no_grad():
            torch.onnx.export(
                model,
                (torch.randn(shape),),
                folder / f"{name}.onnx",
                opset_version=17,
                dynamo=False,
            )
        print(name, flush=True)


if __name__ == "__main__":
    main()
