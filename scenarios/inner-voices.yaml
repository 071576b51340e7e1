name: inner-voices
description: The model writes the cues as well as the lines, and so argues with itself.
seed: 1
setting: "THE ALARM CLOCK. A short comedy, set inside a sleeper's head at seven in the morning."
cast:
  Brain: Anxious, and full of plans.
  Stomach: Thinks only of breakfast.
  Legs: On strike.
personas: playbill
opening:
  - Brain: That was the alarm. Everybody up! We have a meeting at nine.
  - Legs: We have discussed it, and the answer is no. It is cold out there.
  - Stomach: Did somebody say pancakes?
  - Brain: Nobody said pancakes.
  - Stomach: I could persuade the Legs, if somebody were to say pancakes.
turns: free
decoder: {repetition_penalty: {penalty: 1.08, window: 200}, dry: 0.8, min_tokens: 5, min_p: 0.08, temperature: 0.9}
stop: {phrase: [the end, goodnight]}
limits: {turns: 10, tokens_per_turn: 50}
