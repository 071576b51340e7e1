name: decoders
description: One model and one opening under seven decoders. What do they pick, and how much of the model do they ignore?
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 1
format: plain
cast: [Writer]
opening:
  - Writer: On the morning of the storm, the lighthouse keeper
decoder: {}
limits: {turns: 1, tokens_per_turn: 60}
sweep:
  repeats: 16
  conditions:
    pure: {}
    greedy: {decoder.greedy: true}
    top-k: {decoder.top_k: 40}
    nucleus: {decoder.top_p: 0.9}
    xtc: {decoder: {min_p: 0.02, xtc: {threshold: 0.1, probability: 0.5}}}
    beam: {cast.Writer.author: beam}
    third-best: {decoder.nth: 3}
report: [probability, rank, ignored_mass]
