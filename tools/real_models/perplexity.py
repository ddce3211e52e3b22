"""Prints a decoder's perplexity on a text, in Oarlock and in ONNX Runtime.

The folder is what onnxruntime-genai's model builder wrote. It needs the package tokenizers.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import oarlock
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer


def losses(session: Any, ids: NDArray[np.int64], head_size: int) -> NDArray[np.float64]:
    """The negative log-likelihood of each token but the first."""
    feeds = {"input_ids": ids[None], "attention_mask": np.ones_like(ids)[None]}
    for past in session.get_inputs():
        if past.name not in feeds:
            feeds[past.name] = np.zeros((1, past.shape[1], 0, head_size), np.float32)
    logits = session.run(["logits"], feeds)[0][0, :-1]
    logits -= logits.max(-1, keepdims=True)
    picked = logits[np.arange(len(logits)), ids[1:]]
    result: NDArray[np.float64] = np.log(np.exp(logits).sum(-1, dtype=np.float64)) - picked
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("text", type=Path)
    parser.add_argument("--model", type=Path, help="another form of the model, for Oarlock")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--window", type=int, default=512, help="tokens that are read together")
    parser.add_argument("--head_size", type=int, default=64)
    args = parser.parse_args()

    tokenizer = Tokenizer.from_file(str(args.folder / "tokenizer.json"))
    ids = np.array(tokenizer.encode(args.text.read_text()).ids, np.int64)
    windows = np.split(ids, range(args.window, len(ids) - 1, args.window))
    model = args.folder / "model.onnx"
    sessions = {
        "Oarlock": oarlock.InferenceSession(args.model or model, precision=args.precision),
        "ONNX Runtime": onnxruntime.InferenceSession(model),
    }
    for name, session in sessions.items():
        each = np.concatenate([losses(session, window, args.head_size) for window in windows])
        print(f"{name:14}perplexity {np.exp(each.mean()):.4f} over {len(each)} tokens")


if __name__ == "__main__":
    main()
