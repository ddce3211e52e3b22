"""Ranks sentences by how near their meaning is to a query's, with all-MiniLM-L6-v2.

Needs oarlock, tokenizers 1.0 or later, and huggingface_hub.
"""

import argparse
from pathlib import Path

import numpy as np
import oarlock
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from tokenizers import Padding, Tokenizer, Truncation

MAX_TOKENS = 256  # What the model was trained on.
BATCH = 32


def fetch(model: str, name: str) -> str:
    return str(Path(model) / name) if Path(model).is_dir() else hf_hub_download(model, name)


class Embedder:
    def __init__(self, model: str) -> None:
        # The padding is not computed, and comes back as zeros.
        self.session = oarlock.InferenceSession(fetch(model, "onnx/model.onnx"), skip_padding=True)
        self.tokenizer = Tokenizer.from_file(fetch(model, "tokenizer.json")).compile()

    def __call__(self, sentences: list[str]) -> NDArray[np.float64]:
        """One vector of length 1 for each sentence: the mean direction of its tokens."""
        encodings = self.tokenizer.encode_batch(
            sentences, padding=Padding(), truncation=Truncation(MAX_TOKENS)
        )
        mask = np.array([encoding.attention_mask for encoding in encodings], np.int64)
        ids = np.array([encoding.ids for encoding in encodings], np.int64)
        feeds = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        (tokens,) = self.session.run(["last_hidden_state"], feeds)
        sums = tokens.sum(axis=1, dtype=np.float64)
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("query")
    parser.add_argument("sentences", nargs="+")
    parser.add_argument(
        "--model",
        default="Xenova/all-MiniLM-L6-v2",
        help="a Hugging Face repository, or a folder, with onnx/model.onnx and tokenizer.json",
    )
    args = parser.parse_args()
    try:
        embed = Embedder(args.model)
    except (oarlock.Error, OSError) as error:
        raise SystemExit(error) from error
    batches = (args.sentences[i : i + BATCH] for i in range(0, len(args.sentences), BATCH))
    scores = np.concatenate([embed(batch) for batch in batches]) @ embed([args.query])[0]
    for index in np.argsort(-scores):
        print(f"{scores[index]:6.3f}  {args.sentences[index]}")


if __name__ == "__main__":
    main()
