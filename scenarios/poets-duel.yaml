name: poets-duel
description: One model, four decoders. The model never picks, so each poet has a voice of its own.
seed: 2
format: chatml
setting: A poetry contest in a tavern. The Judge names a subject, and each poet describes it in one vivid sentence.
cast:
  Judge:
    author: subjects
  Careful:  # the likeliest whole line that beam search can find
    author: beam
    decoder: {min_tokens: 10, dry: 2}
  Oulipo:  # may not use the letter e
    decoder: {ban: {letters: e}, dry: 2, min_tokens: 6, min_p: 0.3, temperature: 0.6}
  Sailor:  # drawn to a few words
    decoder: {bias: {rum: 4, sea: 5, anchor: 5}, frequency_penalty: 3, min_tokens: 8, min_p: 0.1, temperature: 0.8}
  Maverick:  # throws away the best choices
    decoder: {dry: 2, min_tokens: 8, min_p: 0.05, xtc: {threshold: 0.1, probability: 0.8}, temperature: 0.8}
authors:
  subjects: {lines: [Your subject is the moon., Your subject is a cat., Your subject is Monday morning.]}
opening:
  - Judge: Your subject is rain.
  - Careful: The rain falls softly on the quiet town.
  - Oulipo: A cold, damp hand taps on my window all night long.
  - Sailor: Rain is the sea coming back for its hat.
  - Maverick: Ten thousand tiny drummers audition on my roof.
  - Judge: Your subject is toast.
  - Careful: Toast is warm and golden in the early light.
  - Oulipo: A hot, brown raft is adrift in a bay of jam.
  - Sailor: Toast is a biscuit that never went to sea.
  - Maverick: My breakfast returns from the furnace, shouting.
limits: {turns: 15, tokens_per_turn: 36}
