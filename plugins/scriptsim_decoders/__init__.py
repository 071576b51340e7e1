"""Decoder steps, and the authors that search. Each imports torch only when it is applied."""

import scriptsim
from scriptsim_decoders import bans, mirostat, odd, penalties, search, truncation


@scriptsim.hookimpl
def register_decoder_steps(register: scriptsim.Register) -> None:
    register("greedy", truncation.Greedy)
    register("temperature", truncation.Temperature)
    register("top_k", truncation.TopK)
    register("top_p", truncation.TopP)
    register("min_p", truncation.MinP)
    register("typical", truncation.Typical)
    register("top_n_sigma", truncation.TopNSigma)
    register("xtc", truncation.Xtc)
    register("mirostat", mirostat.Mirostat)
    register("repetition_penalty", penalties.Repetition)
    register("frequency_penalty", penalties.Frequency)
    register("presence_penalty", penalties.Presence)
    register("dry", penalties.Dry)
    register("min_tokens", bans.MinTokens)
    register("ban", bans.Ban)
    register("bias", bans.Bias)
    register("nth", odd.Nth)
    register("digit_sum", odd.DigitSum)
    register("focus_group", odd.FocusGroup)


@scriptsim.hookimpl
def register_authors(register: scriptsim.Register) -> None:
    register("beam", search.Beam)
    register("best_of", search.BestOf)
