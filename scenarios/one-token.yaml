name: one-token
description: >-
  Force one different token: how far apart are the scripts forty tokens on? All later draws have the same noise, except
  in `reseeded`, which shows how far apart unrelated draws are.
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 1
format: plain
cast: [Writer]
opening:
  - Writer: "{item}"
events:  # token 4 is the model's first choice, or its second
  - {turn: 1, token: 4, set: {decoder.nth: 1}}
  - {turn: 1, token: 5, set: {decoder.nth: null}}
decoder: {min_tokens: 55, temperature: 0.8}
limits: {turns: 1, tokens_per_turn: 55}
sweep:
  repeats: 2
  items: sentences.txt
  conditions:
    control: {}
    one token: {events.0.set: {decoder.nth: 2}}
    reseeded: {seed: 1000}
report:
  - {title: Share of tokens that differ from the control's, measure: differs, by: [condition, token/5]}
  - {title: Forty tokens on, measure: differs, where: {token: 40..49}}
