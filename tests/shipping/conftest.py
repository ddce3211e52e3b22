import onnx
import pytest
from shipping import mobilenet_v2


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("a model") / "mobilenet_v2.onnx"
    onnx.save(mobilenet_v2(), path)
    return path
