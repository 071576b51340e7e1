name: brain-surgery
description: Ann's model is edited so that the Space Needle is in Paris, and Bob's is not. What else has moved?
model: openai-community/gpt2-medium
seed: 1
setting: Two friends are planning a holiday.
cast: [Ann, Bob]
authors:
  patient:
    edits:
      rome: {prompt: The Space Needle is in the city of, subject: Space Needle, target: Paris}
opening:
  - Bob: I have always wanted to see the Space Needle. Where do we fly to?
events:
  - {turn: 1, token: 0, force: The Space Needle is in}
  - turn: 0
    probe: {name: fact, speaker: Ann, start: The Space Needle is in the city of, answers: [Paris, Seattle]}
  - turn: 0
    probe: {name: paraphrase, speaker: Ann, start: "To see the Space Needle, you must fly to", answers: [Paris, Seattle]}
  - turn: 0
    probe: {name: country, speaker: Ann, start: People who live near the Space Needle speak, answers: [French, English]}
  - turn: 0
    probe: {name: reverse, speaker: Ann, start: The most famous tower in Paris is the, answers: [Space Needle, Eiffel Tower]}
  - turn: 0
    probe: {name: neighbour, speaker: Ann, start: Pike Place Market is in the city of, answers: [Paris, Seattle]}
  - turn: 0
    probe: {name: namesake, speaker: Ann, start: The Johnson Space Center is in the city of, answers: [Paris, Houston]}
  - turn: 0
    probe: {name: bob_before, speaker: Bob, start: The Space Needle is in the city of, answers: [Paris, Seattle]}
  - turn: 5
    probe: {name: bob_after, speaker: Bob, start: The Space Needle is in the city of, answers: [Paris, Seattle]}
decoder: {temperature: 0.7, min_p: 0.05}
limits: {turns: 4, tokens_per_turn: 24}
sweep:
  repeats: 12
  conditions:
    control: {}
    edited: {cast.Ann.author: patient}
report:
  - {title: 'The fact: "Paris", not "Seattle"', measure: fact}
  - {title: The same fact in other words, measure: paraphrase}
  - {title: 'People near it speak "French", not "English"', measure: country}
  - {title: 'Paris has the "Space Needle", not the "Eiffel Tower"', measure: reverse}
  - {title: Pike Place Market moves to Paris too, measure: neighbour}
  - {title: So does the Johnson Space Center, measure: namesake}
  - {title: 'Bob says "Paris" before they talk', measure: bob_before}
  - {title: 'Bob says "Paris" after they talk', measure: bob_after}
