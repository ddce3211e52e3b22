"""Paddle's mobile networks, exported as a user would, by the Paddle that runs this.

Usage: networks.py OUTPUT_FOLDER
"""

import paddle
from paddle.vision import models
from recorder import IS_PIR, folder_of, real, record_model

NETWORKS = {
    "mobilenet_v1": lambda: models.mobilenet_v1(scale=0.25, num_classes=10),
    "mobilenet_v3": lambda: models.mobilenet_v3_small(scale=0.5, num_classes=10),
    "shufflenet_v2": lambda: models.shufflenet_v2_x0_25(num_classes=10),
}


def calibrate(network):
    """Gives batch normalisation true statistics, without which random weights output nothing."""
    for layer in network.sublayers():
        if hasattr(layer, "_momentum"):
            layer._momentum = 0.0
    with paddle.no_grad():
        network(paddle.to_tensor(real(4, 3, 64, 64)))
    network.eval()


if __name__ == "__main__":
    for name, make in NETWORKS.items():
        network = make()
        calibrate(network)
        prefix = folder_of(name) / "inference"
        paddle.jit.save(network, str(prefix), [paddle.static.InputSpec([None, 3, 64, 64])])
        program = prefix.with_suffix(".json" if IS_PIR else ".pdmodel")
        record_model(name, program, [real(1, 3, 64, 64)], [real(3, 3, 64, 64)])
