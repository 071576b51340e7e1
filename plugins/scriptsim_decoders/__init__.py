"""Decoder steps. Each imports torch only when it is applied."""

import scriptsim
from scriptsim_decoders import bans, truncation


@scriptsim.hookimpl
def register_decoder_steps(register: scriptsim.Register) -> None:
    register("greedy", truncation.Greedy)
    register("temperature", truncation.Temperature)
    register("top_k", truncation.TopK)
    register("top_p", truncation.TopP)
    register("min_p", truncation.MinP)
    register("min_tokens", bans.MinTokens)
    register("ban", bans.Ban)
