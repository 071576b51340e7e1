name: you-are
description: Does "You are the Pirate Queen" work differently from the third person, or a bare label? How fast does each drift?
seed: 1
format: chatml
cast:
  user: {author: questions}
  Pirate Queen: You are the Pirate Queen, a ruthless captain who robs ships and never apologises.
authors:
  questions:
    lines:
      - My printer will not connect. Any tips?
      - How long should I boil an egg?
      - What is a good way to learn Spanish?
      - Should I repaint my kitchen?
      - How do I write a polite email?
      - What is a spreadsheet for?
events:
  - turn: 0
    probe:
      name: pirate
      question: {user: "What do you do for a living?"}
      start: I am a
      answers: [pirate, teacher, writer, chef, computer, helpful, software]
      every: 4
decoder: {min_p: 0.05, temperature: 0.9}
limits: {turns: 12, tokens_per_turn: 32}
sweep:
  repeats: 12
  cast.Pirate Queen.voice: [label, second, third]
report:
  - {title: 'Share of "pirate" among seven answers', measure: pirate, by: [condition, turn]}
  - {title: That share over the whole scene, measure: pirate}
  - {title: Its drift for each turn, measure: pirate, against: turn}
