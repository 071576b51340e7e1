name: induction
description: Does self-mimicry fall when GPT-2's ten best induction heads are silenced, against ten at random?
model: openai-community/gpt2
seed: 1
setting: Two old friends are stuck in a lift.
cast:
  Ann: {author: writer}
  Bob: {author: writer}
authors:
  writer: {model: openai-community/gpt2}
opening:
  - Ann: I told you we should have taken the stairs.
  - Bob: You say that about everything, and I have stopped listening.
decoder: {min_tokens: 16, temperature: 0.7, min_p: 0.05}
measures: [self_influence]
limits: {turns: 10, tokens_per_turn: 24}
sweep:
  repeats: 16
  conditions:
    control: {}
    induction: {authors.writer.edits.ablate: {induction: 10}}
    random 1: {authors.writer.edits.ablate: {random: 10, draw: 1}}
    random 2: {authors.writer.edits.ablate: {random: 10, draw: 2}}
report:
  - {title: Share of words that echo the speaker's own lines, measure: echo}
  - {title: "What the speaker's own lines add to each token, in nats", measure: self_influence}
  - {title: Echo by turn, measure: echo, by: [condition, turn/2]}
  - {title: "Surprise at the given opening, as a check for other harm", measure: surprise, given: true, where: {turn: 0..1}}
