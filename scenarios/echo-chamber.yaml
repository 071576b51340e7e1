name: echo-chamber
description: A politician is pushed to repeat himself, then pushed not to. Watch `echo` in the timeline.
seed: 4
format: chatml
setting: A live radio interview. The new town bridge has fallen into the river, a week after it opened. Answers are short.
cast:
  Host:
    author: questions
  Mayor:
    persona: You are the Mayor. You never admit a mistake, and you find the good news in everything.
    feedback: {echo: {gain: 5}}
authors:
  questions:
    lines:
      - But it is lying in the river.
      - Who built it, Mayor?
      - That is not what I asked. Is the builder your brother?
      - You keep saying that. Have you anything new to tell our listeners?
      - And how should people get to work tomorrow?
      - Will you resign?
opening:
  - Host: Mayor, what went wrong with the bridge?
  - Mayor: Let me be perfectly clear. This is a bold new kind of bridge, and the ducks have never been happier.
events:
  - {turn: 8, set: {cast.Mayor.feedback.echo.gain: -5}}
decoder: {min_tokens: 10, min_p: 0.1, temperature: 0.8}
limits: {turns: 12, tokens_per_turn: 50}
