"""Print llama.cpp's perplexities. `quantization_loss.py` runs this with the peers' Python.

The arguments are a LLaMA's config.json, and an .npz file of its weights and of passages of tokens.
"""

import ctypes
import json
import sys
from pathlib import Path

import llama_cpp as lib
import numpy as np
from bench.gguf_files import write_gguf


def succeed(status: int) -> None:
    if status:
        raise RuntimeError(f"llama.cpp gave the status {status}")


def perplexity(path: Path, passages: np.ndarray, words: int) -> float:
    model = lib.llama_model_load_from_file(bytes(path), lib.llama_model_default_params())
    options, count = lib.llama_context_default_params(), passages.shape[1] - 1
    options.n_ctx, options.n_threads, options.n_threads_batch = count + 1, 1, 1
    context, batch = lib.llama_init_from_model(model, options), lib.llama_batch_init(count, 0, 1)
    batch.n_tokens, losses = count, []
    for tokens in passages:
        for n in range(count):
            batch.token[n], batch.pos[n], batch.logits[n] = tokens[n], n, True
            batch.n_seq_id[n], batch.seq_id[n][0] = 1, 0
        lib.llama_memory_clear(lib.llama_get_memory(context), False)
        succeed(lib.llama_decode(context, batch))
        logits = np.ctypeslib.as_array(lib.llama_get_logits(context), (count, words))
        logits = logits - logits.max(1, keepdims=True)
        losses.append(np.log(np.exp(logits).sum(1)) - logits[np.arange(count), tokens[1:]])
    lib.llama_free(context)
    lib.llama_model_free(model)
    return np.exp(np.mean(losses))


def main() -> None:
    config, given = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    weights = dict(np.load(given))
    passages, exact = weights.pop("passages"), given.with_name("F32.gguf")
    write_gguf(exact, config, weights)
    lib.llama_backend_init()
    for kind in "F32", "Q8_0", "Q4_0":
        if (path := exact.with_stem(kind)) != exact:
            options = lib.llama_model_quantize_default_params()
            options.ftype = getattr(lib, f"LLAMA_FTYPE_MOSTLY_{kind}")
            succeed(lib.llama_model_quantize(bytes(exact), bytes(path), ctypes.byref(options)))
        value = perplexity(path, passages, config["vocab_size"])
        print(f"llama.cpp {kind}: {value:.2f} in {path.stat().st_size / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    main()
