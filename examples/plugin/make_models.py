"""Write the tutorial's two models, and expected values from NumPy, beside this script."""

from pathlib import Path

import numpy as np
import onnx
import onnx.parser

HERE = Path(__file__).parent
HEADER = '<ir_version: 9, opset_import: ["" : 19, "com.example" : 1]>'

EXPAND = """
expand (float[rows, 2] x, float[steps, 1] y) => (float[steps, 2] out) {
    [repeat] out = com.example.sequence_expand (x, y)
}"""

SOFT_CAP = """
soft_cap (float[2, 3] x) => (float[2, 3] a, float[2, 3] b, float[2, 3] c) <float cap = {50}> {
    [by_name] a = com.example.soft_cap <cap = 10.0> (x)
    [by_mapping] b = com.example.CapLogits <limit = 20.0> (x)
    [divide] small = Div (x, cap)
    [by_pass] bent = Tanh (small)
    [multiply] c = Mul (bent, cap)
}"""


def main() -> None:
    data = HERE / "soft_cap" / "test_data_set_0"
    data.mkdir(parents=True, exist_ok=True)
    onnx.save(onnx.parser.parse_model(HEADER + EXPAND), HERE / "expand.onnx")
    onnx.save(onnx.parser.parse_model(HEADER + SOFT_CAP), data.parent / "model.onnx")
    x = np.array([[-200, -15, 0], [1, 25, 90]], np.float32)
    np.save(data / "input_0.npy", x)
    for index, cap in enumerate([10, 20, 50]):
        np.save(data / f"output_{index}.npy", cap * np.tanh(x / cap))


if __name__ == "__main__":
    main()
