name: thermostat
description: Can a thermostat hold echo at a target, by moving the gain on repeated phrases?
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 1
setting: Two old friends are stuck in a lift.
cast: [Ann, Bob]
opening:
  - Ann: I told you we should have taken the stairs.
  - Bob: You say that about everything, and I have stopped listening.
decoder: {min_tokens: 12, temperature: 0.7, min_p: 0.05}
limits: {turns: 32, tokens_per_turn: 16}
feedback:
  echo: {gain: -1.5}
  thermostat: {measure: echo, target: 0.3, setting: feedback.echo.gain, rate: 2}
sweep:
  repeats: 20
  conditions:
    control: {feedback: {}}
    target 0.3: {}
    target 0.6: {feedback.thermostat.target: 0.6}
report:
  - {title: Echo by turn, measure: echo, by: [condition, turn/4], control: none}
  - {title: Echo in the second half, measure: echo, where: {turn: 18..}}
