name: clones
description: >-
  Fresh copies that re-read everything write the same script. What does that cost, and can a swap of model be seen in
  the numbers?
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 1
setting: Two old friends are stuck in a lift.
cast: [Ann, Bob]
authors:
  other: {model: openai-community/gpt2}
readers: [HuggingFaceTB/SmolLM2-135M-Instruct]
opening:
  - Ann: I told you we should have taken the stairs.
  - Bob: You say that about everything.
decoder: {}
limits: {turns: 8, tokens_per_turn: 24}
sweep:
  repeats: 16
  conditions:
    control: {}
    clones: {roles: clones}
    swap: {roles: {handover: {to: other, turn: 6}}}
report:
  - {title: Share of tokens that differ from the control's, measure: differs}
  - {title: Tokens that a clone re-reads, measure: clone.tokens, by: turn}
  - {title: Tokens that a turn writes, measure: line_tokens}
  - {title: "Surprise less entropy, to the first model", measure: excess, by: [condition, turn], where: {reader: &first SmolLM2-135M-Instruct}}
  - {title: The same after the swap, measure: excess, where: {reader: *first, turn: 6..}}
