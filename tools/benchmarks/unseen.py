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
SMALL_CONFORMER = {
    "hidden_size": 256,
    "num_hidden_layers": 6,
    "num_attention_heads": 4,
    "intermediate_size": 1024,
}
# For each: how to make it, its input's keyword (None for the first) and the input's shape.
MODELS: dict[str, tuple[Callable[[], torch.nn.Module], str | None, tuple[int, ...]]] = {
    "mobilevit": (lambda: hf.MobileViTModel(hf.MobileViTConfig()), PICTURE, (1, 3, 256, 256)),
    "poolformer": (lambda: hf.PoolFormerModel(hf.PoolFormerConfig()), PICTURE, (1, 3, 224, 224)),
    "segformer": (
        lambda: hf.SegformerForSemanticSegmentation(hf.SegformerConfig()),
        PICTURE,
        (1, 3, 384, 384),
    ),
    "swin": (lambda: hf.SwinModel(hf.SwinConfig()), PICTURE, (1, 3, 224, 224)),
    "conformer": (
        lambda: hf.Wav2Vec2ConformerModel(hf.Wav2Vec2ConformerConfig(**SMALL_CONFORMER)),
        None,
        (1, 32000),
    ),
    "encodec": (lambda: hf.EncodecModel(hf.EncodecConfig()).decoder, None, (1, 128, 150)),
    "hubert": (lambda: hf.HubertModel(hf.HubertConfig(num_hidden_layers=2)), None, (1, 32000)),
    "albert": (
        lambda: hf.AlbertModel(
            hf.AlbertConfig(hidden_size=768, num_attention_heads=12, intermediate_size=3072)
        ),
        TEXT,
        (1, 64, 128),
    ),
    "convbert": (
        lambda: hf.ConvBertModel(hf.ConvBertConfig(num_hidden_layers=4)),
        TEXT,
        (1, 128, 768),
    ),
    "mobilebert": (lambda: hf.MobileBertModel(hf.MobileBertConfig()), TEXT, (1, 128, 128)),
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
