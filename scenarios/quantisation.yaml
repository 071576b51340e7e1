name: quantisation
description: >-
  How far do the probabilities move when the same text is read at 16, 8 and 4 bits? It needs three servers of this
  model, named 16bit, 8bit and 4bit: see docs/servers.md. Each is compared with the model itself in float32.
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 1
format: plain
cast: [Writer]
opening:
  - Writer: "{item}"
readers: [server:16bit]
measures: shift
limits: {turns: 0}
sweep:
  items: sentences.txt
  conditions:
    16 bits: {}
    8 bits: {readers: [server:8bit]}
    4 bits: {readers: [server:4bit]}
report:
  - {title: "Mean distance from float32, in nats", measure: shift, control: none}
  - {title: Largest distance in a sentence, measure: largest_shift, control: none}
  - {title: Surprise added to each token, measure: added_surprise, control: none}
  - {title: Share of places with another likeliest token, measure: new_favourite, control: none}
