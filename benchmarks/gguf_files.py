"""Write a Llama or a GPT-2 as a GGUF file for llama.cpp: `python benchmarks/gguf_files.py MODEL FILE`.

It is enough for the tests and the benchmarks. For other models use llama.cpp's own `convert_hf_to_gguf.py`.
"""

import json
import sys
from pathlib import Path
from typing import Any

import gguf
import torch
from safetensors.torch import load_file

from scriptsim.models.checkpoints import locate

GPT2_TRANSPOSED = ("c_attn.weight", "c_proj.weight", "c_fc.weight")


def convert(folder: Path, path: Path) -> Path:
    """Weights keep the type that the checkpoint stores them in."""
    config = json.loads((folder / "config.json").read_text())
    is_gpt2 = config["model_type"] == "gpt2"
    partial = path.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, config["model_type"])
    _describe_tokens(writer, folder, config["vocab_size"])
    names = (_describe_gpt2 if is_gpt2 else _describe_llama)(writer, config)
    for key, weight in load_file(folder / "model.safetensors").items():
        if key.endswith((".attn.bias", ".attn.masked_bias")):  # GPT-2's causal masks
            continue
        if key.endswith(GPT2_TRANSPOSED):
            weight = weight.T.contiguous()
        if key.endswith(("q_proj.weight", "k_proj.weight")):  # llama.cpp rotates neighbours, not a head's two halves
            half = config["hidden_size"] // config["num_attention_heads"] // 2
            weight = weight.unflatten(0, (-1, 2, half)).transpose(1, 2).reshape(weight.shape)
        name = names.get_name(key, try_suffixes=(".weight", ".bias"))
        if weight.ndim == 2 and weight.dtype == torch.bfloat16:
            writer.add_tensor(name, weight.view(torch.uint8).numpy(), raw_dtype=gguf.GGMLQuantizationType.BF16)
        else:
            writer.add_tensor(name, weight.float().numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return partial.rename(path)


def _describe_llama(writer: gguf.GGUFWriter, config: dict[str, Any]) -> gguf.TensorNameMap:
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config.get("rope_parameters", config)["rope_theta"])
    return gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])


def _describe_gpt2(writer: gguf.GGUFWriter, config: dict[str, Any]) -> gguf.TensorNameMap:
    writer.add_context_length(config["n_positions"])
    writer.add_block_count(config["n_layer"])
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_head_count(config["n_head"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    return gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])


def _describe_tokens(writer: gguf.GGUFWriter, folder: Path, size: int) -> None:
    """Byte-level BPE, as GPT-2 and SmolLM2 have."""
    tokenizer = json.loads((folder / "tokenizer.json").read_text())
    controls = {token["content"]: token["id"] for token in tokenizer["added_tokens"] if token["special"]}
    spellings = {id: text for text, id in (tokenizer["model"]["vocab"] | controls).items()}
    tokens = [spellings[id] for id in range(size)]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if text in controls else gguf.TokenType.NORMAL for text in tokens])
    writer.add_token_merges(
        [pair if isinstance(pair, str) else " ".join(pair) for pair in tokenizer["model"]["merges"]]
    )
    writer.add_bos_token_id(controls["<|endoftext|>"])
    writer.add_eos_token_id(controls["<|endoftext|>"])


if __name__ == "__main__":
    print(convert(locate(sys.argv[1]).folder, Path(sys.argv[2])))
