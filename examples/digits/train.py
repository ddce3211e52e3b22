"""Train the quickstart's model, and write digits.onnx and digit.png beside this script.

Needs torch, onnx, scikit-learn and pillow. The data is "Optical Recognition of Handwritten Digits"
by E. Alpaydin and C. Kaynak (1998), from the UCI Machine Learning Repository, under CC BY 4.0.
"""

from pathlib import Path

import torch
from PIL import Image
from sklearn.datasets import load_digits
from torch import Tensor, nn
from torch.nn import functional

HERE = Path(__file__).parent
SIZE = 32
HELD_OUT = 297
EPOCHS = 25
BATCH = 50


def draw(ink: Tensor, jitter: float) -> Tensor:
    """Turn 8x8 ink counts into pictures, dark on white, moved, turned and scaled at random."""
    affine = 1.2 * torch.eye(2, 3) + jitter * torch.randn(len(ink), 2, 3)
    grid = functional.affine_grid(affine, [len(ink), 1, SIZE, SIZE], align_corners=False)
    return 1 - functional.grid_sample(ink / 16, grid, align_corners=False)


def block(inputs: int, outputs: int, size: int, groups: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, size, padding=size // 2, groups=groups, bias=False)
    return [conv, nn.BatchNorm2d(outputs), nn.ReLU()]


def train(ink: Tensor, labels: Tensor) -> nn.Module:
    net = nn.Sequential(
        *block(1, 16, 3),
        nn.MaxPool2d(2),
        *block(16, 32, 3),
        nn.MaxPool2d(2),
        *block(32, 32, 3, groups=32),
        *block(32, 48, 1),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(48 * 4 * 4, 10),
    )
    optimizer = torch.optim.AdamW(net.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, EPOCHS * len(ink) // BATCH)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(ink)).split(BATCH):
            optimizer.zero_grad()
            functional.cross_entropy(net(draw(ink[batch], 0.12)), labels[batch]).backward()
            optimizer.step()
            schedule.step()
    return nn.Sequential(net, nn.Softmax(1)).eval()


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    ink = torch.tensor(digits.images, dtype=torch.float32)[:, None]
    labels = torch.tensor(digits.target)
    model = train(ink[:-HELD_OUT], labels[:-HELD_OUT])

    pictures, answers = draw(ink[-HELD_OUT:], 0), labels[-HELD_OUT:]
    print(f"{(model(pictures).argmax(1) == answers).sum()} of {HELD_OUT} held-out digits right")
    seven = pictures[answers == 7][:1]
    Image.fromarray((seven[0, 0] * 255).round().byte().numpy()).save(HERE / "digit.png")
    torch.onnx.export(
        model,
        (seven,),
        str(HERE / "digits.onnx"),
        input_names=["picture"],
        output_names=["probabilities"],
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
