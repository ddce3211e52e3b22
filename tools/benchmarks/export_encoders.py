"""Exports six published text encoders to ONNX, with each of PyTorch's two exporters.

Needs torch, transformers and onnxscript. The files are what padding.py measures.
"""

import argparse
from pathlib import Path
from typing import Any

import torch
import transformers

ENCODERS = {
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "t5": "google-t5/t5-small",
    "mpnet": "sentence-transformers/all-mpnet-base-v2",
    "distilbert": "distilbert/distilbert-base-uncased",
    "roberta": "FacebookAI/roberta-base",
    "bert": "google-bert/bert-base-uncased",
}


class LastHiddenState(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, encoder: Any) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, input_ids: Any, attention_mask: Any) -> Any:
        return self.encoder(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state


def load(name: str, layers: int | None, attention: str | None = None) -> LastHiddenState:
    kind = transformers.T5EncoderModel if name == "t5" else transformers.AutoModel
    config = transformers.AutoConfig.from_pretrained(ENCODERS[name])
    config.num_hidden_layers = layers or config.num_hidden_layers
    encoder = kind.from_pretrained(ENCODERS[name], config=config, attn_implementation=attention)
    model = LastHiddenState(encoder)
    model.eval()
    return model


def export(model: LastHiddenState, path: Path, dynamo: bool) -> None:
    ids = torch.randint(1000, 2000, (3, 9))
    mask = (torch.arange(9) < torch.tensor([[9], [4], [6]])).long()
    inputs = ["input_ids", "attention_mask"]
    axes = {0: "batch", 1: "length"}
    options: dict[str, Any] = (
        {"dynamic_shapes": (axes, axes), "external_data": False}
        if dynamo
        else {"dynamic_axes": dict.fromkeys([*inputs, "last_hidden_state"], axes)}
    )
    torch.onnx.export(
        model,
        (ids, mask),
        path,
        input_names=inputs,
        output_names=["last_hidden_state"],
        dynamo=dynamo,
        **options,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int, help="keep only this many layers")
    parser.add_argument("--only", nargs="+", choices=ENCODERS, default=list(ENCODERS))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    for name in args.only:
        model = load(name, args.layers)
        export(model, args.folder / f"{name}_script.onnx", dynamo=False)
        if name == "t5":  # The newer exporter fails on its default attention.
            model = load(name, args.layers, "eager")
        export(model, args.folder / f"{name}_dynamo.onnx", dynamo=True)


if __name__ == "__main__":
    main()
