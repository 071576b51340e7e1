"""Time the GPU back end beside plain transformers on the same GPU, with random weights of a real model's shape."""

import argparse
import gc
import statistics
import tempfile
import time
from pathlib import Path

import torch
import transformers

import scriptsim
from scriptsim.models.verifying import verify_tokens
from scriptsim.testing import WORDS, fake_model

FIELDS = ("vocab_size", "hidden_size", "intermediate_size", "num_hidden_layers", "num_attention_heads")
SHAPES = {  # and the heads for keys, and whether the output layer is tied
    "SmolLM2-360M": ((49152, 960, 2560, 32, 15), 5, True),
    "Llama-3-8B": ((128256, 4096, 14336, 32, 32), 8, False),
}
WRITTEN, SCENES, READ = 128, 32, 1024


def save(shape, folder):
    sizes, heads, tied = SHAPES[shape]
    config = transformers.LlamaConfig(
        **dict(zip(FIELDS, sizes, strict=True)), num_key_value_heads=heads, tie_word_embeddings=tied, eos_token_id=None
    )
    torch.manual_seed(0)
    with torch.device("cuda"):
        network = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    network.save_pretrained(folder, max_shard_size="4GB")
    transformers.AutoTokenizer.from_pretrained(fake_model()).save_pretrained(folder)


def seconds(work):
    """The median of three, after two rounds to warm up."""
    times = []
    for round in range(5):
        began = time.perf_counter()
        work(round)
        torch.cuda.synchronize()
        times.append(time.perf_counter() - began)
    return statistics.median(times[2:])


def words(count, round):
    return " ".join((WORDS.split()[round:] * count)[:count])


def ours(folder, precision, db):
    base = {"model": folder, "precision": precision, "cast": ["Ann"], "format": "plain", "drafts": False}
    writing = base | {"decoder": {"min_tokens": WRITTEN}, "limits": {"turns": 1, "tokens_per_turn": WRITTEN}}
    runs = []

    def play(keys, count, round):
        runs.extend(scriptsim.sweep(keys | {"seed": round * SCENES, "opening": [{"Ann": words(count, round)}]}, db=db))

    rates = {
        "read": READ / seconds(lambda round: play(base | {"limits": {"turns": 0}}, READ, round)),
        "write": WRITTEN / seconds(lambda round: play(writing, 64, round)),
        "sweep": SCENES * WRITTEN / seconds(lambda round: play(writing | {"sweep": {"repeats": SCENES}}, 64, round)),
    }
    assert runs[0].readings[0].backend == "gpu"
    return rates, [runs[index].readings[0] for index in (4, 9, -1)]


@torch.inference_mode()
def plain(network):
    ids = torch.randint(1000, (SCENES, READ), device="cuda")

    def write(count):
        prompts = ids[:count, :64]
        network.generate(
            prompts, attention_mask=torch.ones_like(prompts), max_new_tokens=WRITTEN, do_sample=True, top_k=0
        )

    return {
        "read": READ / seconds(lambda _: network(ids[:1]).logits.log_softmax(-1)),
        "write": WRITTEN / seconds(lambda _: write(1)),
        "sweep": SCENES * WRITTEN / seconds(lambda _: write(SCENES)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shape", choices=SHAPES)
    shape = parser.parse_args().shape
    transformers.utils.logging.set_verbosity_error()
    transformers.utils.logging.disable_progress_bar()
    with tempfile.TemporaryDirectory() as folder:
        save(shape, folder)
        gc.collect()
        network = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32, device_map="cuda")
        theirs = plain(network)
        print(f"{shape} on {torch.cuda.get_device_name()}\nplain transformers, float32, tokens/s:", end=" ")
        print(", ".join(f"{work} {rate:.0f}" for work, rate in theirs.items()), flush=True)

        def on_gpu(input_ids, **options):
            output = network(input_ids=input_ids.cuda(), **options)
            output.logits = output.logits.cpu()
            return output

        for precision in ("exact", "fast"):
            rates, readings = ours(folder, precision, Path(folder, "runs.db"))
            verdicts = [verify_tokens(on_gpu, one.tokens, one.windows, precision) for one in readings]
            print(
                f"{precision}:",
                *(f"{work} {rate:.0f} ({rate / theirs[work]:.2f}x)," for work, rate in rates.items()),
                f"largest error {max(one.largest_error for one in verdicts):.5f},",
                f"mean {statistics.mean(one.mean_error for one in verdicts):.5f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
