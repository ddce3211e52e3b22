"""Exports timm's trained ResNet-18 as OUT/resnet18.onnx, with its classes in OUT/labels.txt.

Needs torch, timm and onnx. The weights come from Hugging Face (timm/resnet18.a1_in1k).
"""

import argparse
from pathlib import Path

import timm
import torch
from timm.data import ImageNetInfo


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)

    torch.onnx.export(
        timm.create_model("resnet18.a1_in1k", pretrained=True).eval(),
        (torch.zeros(1, 3, 224, 224),),
        out / "resnet18.onnx",
        input_names=["image"],
        output_names=["logits"],
        dynamic_axes={"image": {0: "batch"}, "logits": {0: "batch"}},
        opset_version=17,
        dynamo=False,
    )
    classes = ImageNetInfo()
    labels = (classes.index_to_description(i) for i in range(classes.num_classes()))
    (out / "labels.txt").write_text("".join(f"{label}\n" for label in labels), encoding="utf-8")


if __name__ == "__main__":
    main()
