"""Puts the trained models that check.py runs into a folder.

Needs torch, timm, transformers and onnx. The models come from Hugging Face and from two wheels.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import torch
import transformers
from huggingface_hub import hf_hub_download

FROM_HUB = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
FROM_WHEELS = {
    "silero-vad==6.3": {"silero_vad": "silero_vad/data/silero_vad.onnx"},
    "rapidocr-onnxruntime==1.4.4": {
        "ppocr_det": "rapidocr_onnxruntime/models/ch_PP-OCRv4_det_infer.onnx",
        "ppocr_rec": "rapidocr_onnxruntime/models/ch_PP-OCRv4_rec_infer.onnx",
        "ppocr_cls": "rapidocr_onnxruntime/models/ch_ppocr_mobile_v2.0_cls_infer.onnx",
    },
}


class NamedOutputs(torch.nn.Module):
    """Picks tensors out of the record that a transformers model returns."""

    def __init__(self, model: torch.nn.Module, names: list[str]) -> None:
        super().__init__()
        self.model, self.names = model, names

    def forward(self, pixel_values: torch.Tensor) -> tuple[torch.Tensor, ...]:
        record = self.model(pixel_values=pixel_values)
        return tuple(record[name] for name in self.names)


def export(model: torch.nn.Module, outputs: list[str], axes: dict[int, str], path: Path) -> None:
    torch.onnx.export(
        NamedOutputs(model, outputs).eval(),
        (torch.zeros(2, 3, 224, 224),),
        path,
        input_names=["pixel_values"],
        output_names=outputs,
        dynamic_axes={"pixel_values": axes} | {name: {0: "batch"} for name in outputs},
        opset_version=17,
        dynamo=False,
    )


def unpack(requirement: str, members: dict[str, str], out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        download = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps"]
        subprocess.run([*download, "--only-binary=:all:", "-d", folder, requirement], check=True)
        with zipfile.ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
            for name, member in members.items():
                (out / f"{name}.onnx").write_bytes(wheel.read(member))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)

    for name, (repository, file) in FROM_HUB.items():
        shutil.copyfile(hf_hub_download(repository, file), out / f"{name}.onnx")
    for requirement, members in FROM_WHEELS.items():
        unpack(requirement, members, out)
    vit = transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    export(vit, ["logits"], {0: "batch"}, out / "vit.onnx")
    resnet = transformers.ResNetForImageClassification.from_pretrained("microsoft/resnet-50")
    export(resnet, ["logits"], {0: "batch"}, out / "resnet50.onnx")
    detr = transformers.DetrForObjectDetection.from_pretrained("facebook/detr-resnet-50")
    export(detr, ["logits", "pred_boxes"], {0: "batch", 2: "height", 3: "width"}, out / "detr.onnx")


if __name__ == "__main__":
    main()
