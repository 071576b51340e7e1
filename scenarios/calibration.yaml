name: calibration
description: >-
  Do tokens given 10% come one time in ten? For a base and a chat model, on given text. The control is each model's own
  pure samples, where they must.
seed: 1
format: plain
cast: [Writer]
decoder: {}
limits: {turns: 1, tokens_per_turn: 40}
sweep:
  items: sentences.txt
  conditions:
    own samples: {}
    given text: {cast.Writer.author: given, authors.given: {lines: ["{item}"]}}
  model: [openai-community/gpt2, HuggingFaceTB/SmolLM2-135M-Instruct]
report:
  - {title: How often tokens came, measure: came, by: [condition, chance/0.2], control: none}
  - {title: Tokens given 7.5% to 12.5%, measure: came, where: {chance: 0.075..0.125}}
  - {title: Slope of coming on chance; 1 is calibrated, measure: came, against: chance}
