name: loops
description: Does repetition beget repetition? Loop rate by decoder, and a sentence's probability at each further copy.
model: openai-community/gpt2
seed: 1
format: plain
cast: [Writer]
opening:
  - Writer: "{item}"
limits: {turns: 1, tokens_per_turn: 200}
sweep:
  items: sentences.txt
  conditions:
    pure: {}
    nucleus: {decoder.top_p: 0.95}
    greedy: {decoder.greedy: true}
    copies:  # nothing is drawn: the sentence is given six times
      opening: [{Writer: "{item}"}, &copy {Writer: " {item}"}, *copy, *copy, *copy, *copy]
      limits.turns: 0
report:
  - {title: Continuations that end in a loop, measure: ends_in_loop, control: pure}
  - {title: Mean token probability at each copy, measure: probability, by: turn, where: {condition: copies}, control: 0}
