"""The benchmark's architectures that torchvision does not have."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def _conv_pair(inputs: int, outputs: int) -> nn.Module:
    def stage(channels: int) -> list[nn.Module]:
        conv = nn.Conv2d(channels, outputs, kernel_size=3, padding=1, bias=False)
        return [conv, nn.BatchNorm2d(outputs), nn.ReLU()]

    return nn.Sequential(*stage(inputs), *stage(outputs))


class _UNetLevel(nn.Module):
    """Halves the resolution, runs the levels below, doubles it and joins the skip connection."""

    def __init__(self, width: int, levels_below: int) -> None:
        super().__init__()
        self.down = nn.Sequential(nn.MaxPool2d(2), _conv_pair(width, 2 * width))
        self.below = _UNetLevel(2 * width, levels_below - 1) if levels_below > 1 else nn.Identity()
        self.up = nn.ConvTranspose2d(2 * width, width, kernel_size=2, stride=2)
        self.join = _conv_pair(2 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        return self.join(torch.cat([x, self.up(self.below(self.down(x)))], dim=1))


def unet() -> nn.Module:
    """A two-class U-Net of widths 16, 32, 64 and 128."""
    return nn.Sequential(_conv_pair(3, 16), _UNetLevel(16, 3), nn.Conv2d(16, 2, kernel_size=1))


class _Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class _MultiReceptiveField(nn.Module):
    """The mean of three stacks of dilated convolutions, with 3, 7 and 11 taps."""

    def __init__(self, width: int) -> None:
        super().__init__()

        def stage(taps: int, dilation: int) -> list[nn.Module]:
            padding = dilation * (taps // 2)
            conv = nn.Conv1d(width, width, taps, dilation=dilation, padding=padding)
            return [nn.LeakyReLU(0.1), conv]

        self.stacks = nn.ModuleList(
            nn.Sequential(*(_Residual(*stage(taps, d), *stage(taps, 1)) for d in (1, 3, 5)))
            for taps in (3, 7, 11)
        )

    def forward(self, x: Tensor) -> Tensor:
        short, medium, long = (stack(x) for stack in self.stacks)
        return (short + medium + long) / 3


def vocoder() -> nn.Module:
    """A generator the size of HiFi-GAN V2: 80 mel bands in, 256 samples a frame out."""
    layers: list[nn.Module] = [nn.Conv1d(80, 128, 7, padding=3)]
    for width, stride in ((64, 8), (32, 8), (16, 2), (8, 2)):
        up = nn.ConvTranspose1d(2 * width, width, 2 * stride, stride=stride, padding=stride // 2)
        layers += [nn.LeakyReLU(0.1), up, _MultiReceptiveField(width)]
    return nn.Sequential(*layers, nn.LeakyReLU(), nn.Conv1d(8, 1, 7, padding=3), nn.Tanh())


class _EncoderLayer(nn.Module):
    """A BERT layer for a batch of one, without an attention mask."""

    def __init__(self, heads: int, head_width: int) -> None:
        super().__init__()
        width = heads * head_width
        self.heads, self.head_width = heads, head_width
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in "qkv")
        self.merge = nn.Linear(width, width)
        self.expand, self.reduce = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)
        self.attention_norm, self.output_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, x: Tensor) -> Tensor:
        query, key, value = (
            project(x).view(1, -1, self.heads, self.head_width).transpose(1, 2)
            for project in self.projections
        )
        scores = query @ key.transpose(2, 3) / self.head_width**0.5
        mixed = (scores.softmax(dim=-1) @ value).transpose(1, 2)
        x = self.attention_norm(x + self.merge(mixed.reshape(1, -1, self.heads * self.head_width)))
        return self.output_norm(x + self.reduce(functional.gelu(self.expand(x))))


def minilm_l6() -> nn.Module:
    """The six encoder layers of MiniLM-L6, without its embedding table."""
    return nn.Sequential(*(_EncoderLayer(heads=12, head_width=32) for _ in range(6)))
