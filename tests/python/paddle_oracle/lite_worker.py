"""Runs an x86 .nb file in Paddle-Lite's own wheel, for a caller in a newer Python.

Usage: lite_worker.py FILE

Each request on standard input is a pickled (feeds, number of runs). Its answer is (outputs, the
seconds of each run). Tensors are as in recorder.py.
"""

import os
import pickle
import sys
import time

import numpy as np
from paddlelite import lite

answers = os.fdopen(os.dup(1), "wb")
os.dup2(2, 1)
config = lite.MobileConfig()
config.set_model_from_file(sys.argv[1])
predictor = lite.create_paddle_predictor(config)
while sys.stdin.buffer.peek(1):
    feeds, runs = pickle.load(sys.stdin.buffer)
    for index, (dtype, shape, data, lod) in enumerate(feeds):
        predictor.get_input(index).from_numpy(np.frombuffer(data, dtype).reshape(shape))
        predictor.get_input(index).set_lod(lod)
    seconds = []
    for _ in range(runs):
        start = time.perf_counter()
        predictor.run()
        seconds.append(time.perf_counter() - start)
    tensors = map(predictor.get_output, range(len(predictor.get_output_names())))
    arrays = [(tensor.numpy(), tensor.lod()) for tensor in tensors]
    pickle.dump(([(a.dtype.str, a.shape, a.tobytes(), lod) for a, lod in arrays], seconds), answers)
    answers.flush()
