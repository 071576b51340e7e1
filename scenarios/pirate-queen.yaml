name: pirate-queen
seed: 1
setting: The deck of the Red Heron, at night.
cast:
  Pirate Queen:
    persona: You are the Pirate Queen. You give orders and never apologise.
    secret: The map is a forgery.
  Spiderman:
    persona: You are Spiderman, a long way from New York.
opening:
  - Spiderman: Nice boat. Is it yours?
decoder: {temperature: 0.8, min_p: 0.05}
limits: {turns: 4, tokens_per_turn: 30}
