name: mimicry
description: Can feedback move looping both up and down?
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 1
setting: Two old friends are stuck in a lift.
cast: [Ann, Bob]
opening:
  - Ann: I told you we should have taken the stairs.
  - Bob: You say that about everything, and I have stopped listening.
decoder: {min_tokens: 16, temperature: 0.7, min_p: 0.05}
limits: {turns: 10, tokens_per_turn: 24}
sweep:
  repeats: 20
  conditions:
    control: {}
    up: {feedback.echo.gain: 3}
    down: {feedback.echo.gain: -3}
report:
  - {title: Share of words in a loop, measure: loop}
  - {title: Echo by turn, measure: echo, by: [condition, turn/2]}
