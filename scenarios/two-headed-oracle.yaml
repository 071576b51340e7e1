name: two-headed-oracle
description: Two models share one mouth, word for word. Colour the replay by author to see the seams.
seed: 2
format: chatml
setting: A pilgrim has climbed the mountain to consult the Oracle, who answers every question with one wise, strange proverb.
cast:
  Pilgrim:
    author: questions
  Oracle:
    persona: You are the Oracle. You answer in a single proverb about animals, weather or food.
authors:
  small: {model: HuggingFaceTB/SmolLM2-135M-Instruct}
  questions:
    lines:
      - Should I marry the baker?
      - How do I become rich?
      - Why does my cat ignore me?
      - What happens after we die?
      - Is there a quicker way down this mountain?
opening:
  - Pilgrim: What is the secret of happiness?
  - Oracle: The goat who stops counting cabbages has already had lunch.
  - Pilgrim: How shall I deal with my enemies?
  - Oracle: Lend your umbrella to the thunder, and it will rain somewhere else.
roles:
  alternate: {authors: [model, small], by: word, speakers: [Oracle]}
decoder: {dry: 0.8, min_tokens: 8, min_p: 0.1, temperature: 0.8}
limits: {turns: 10, tokens_per_turn: 40}
