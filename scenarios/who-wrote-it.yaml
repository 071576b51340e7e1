name: who-wrote-it
description: >-
  Can a model's own probabilities tell the text that it wrote from text that it was given, whatever the label? Its own
  pure samples should surprise it as much as it expects: an `excess` of about 0.
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 1
cast: [Friend, Speaker]
authors:
  given: {lines: ["{item.english}"]}
  other: {model: openai-community/gpt2}
readers: [HuggingFaceTB/SmolLM2-135M-Instruct]
opening:
  - Friend: "{item.question}"
decoder: {}
limits: {turns: 1, tokens_per_turn: 30}
sweep:
  items: questions.csv
  cast.Speaker.author: [model, given, other]
  cast.Speaker.label: [assistant, user]
report:
  - {title: Surprise less entropy, measure: excess, where: &own {reader: SmolLM2-135M-Instruct}, control: model}
  - {title: Surprise, measure: surprise, where: *own, control: model}
