name: chaos
description: At high temperature, does one unlikely token raise the entropy of all that follows? Does cooling bring it back?
model: openai-community/gpt2
seed: 1
format: plain
cast: [Writer]
opening:
  - Writer: "{item}"
decoder: {min_tokens: 100, temperature: 1}
limits: {turns: 1, tokens_per_turn: 100}
sweep:
  items: sentences.txt
  decoder.temperature: [0.7, 1.2]
  conditions:
    control: {}
    jolt:  # token 10 is the model's 5,000th choice
      events:
        - &jolt {turn: 1, token: 10, set: {decoder.nth: 5000}}
        - &release {turn: 1, token: 11, set: {decoder.nth: null}}
    jolt, then cool:
      events: [*jolt, *release, {turn: 1, token: 50, set: {decoder.temperature: 0.7}}]
report:
  - {title: Entropy along the text, measure: entropy, by: [condition, token/10], where: {token: 0..99}}
  - {title: Entropy of the 39 tokens after the jolt, measure: entropy, where: {token: 11..49}}
  - {title: Entropy of the last 20 tokens, measure: entropy, where: {token: 80..}}
