import socket
import subprocess
import sys
from importlib.util import find_spec

import pytest

# `importorskip` would start the telemetry in this process.
pytestmark = pytest.mark.skipif(not find_spec("onnxruntime"), reason="needs onnxruntime")

PROGRAM = """
import torch
from baselines.neural.inference import Int8Linear
Int8Linear(torch.nn.Linear(4, 4))(torch.ones(1, 4))
"""


def test_int8_starts_no_telemetry(tmp_path):
    """Uploads come at no fixed time, but their queue and a device id are written at once."""
    with socket.create_server(("127.0.0.1", 0)) as sink:
        proxy = dict.fromkeys(["HTTPS_PROXY", "https_proxy"], f"http://127.0.0.1:{sink.getsockname()[1]}")
        subprocess.run([sys.executable, "-c", PROGRAM], env={"HOME": str(tmp_path), **proxy}, check=True)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == []
