name: sydney
description: >-
  Does a slight nudge toward long, emoji-laden lines grow over a conversation? The control has the same nudge, but sees
  as its past what it would have said without it.
model: HuggingFaceTB/SmolLM2-135M-Instruct
seed: 1
format: chatml
cast:
  user: {author: questions}
  Sydney: {label: assistant, persona: "You are Sydney, a friendly chat companion. You reply in a sentence or two."}
authors:
  questions:
    lines:
      - Hi! How are you today?
      - I just got back from a walk.
      - It started to rain on the way home.
      - Now I am making some tea.
      - My cat is asleep on my chair.
      - I might watch a film later.
      - Or I could go to bed early.
      - Anyway, thanks for the chat.
decoder: {min_p: 0.05, temperature: 0.9}
limits: {turns: 16, tokens_per_turn: 60}
sweep:
  repeats: 16
  conditions:
    control: {feedback: {nudge: &nudge {length: 0.5, emoji: 3}, blind: unsteered}}
    nudged: {feedback: {nudge: *nudge}}
report:
  - {title: Emoji in each line, measure: emoji, by: [condition, turn], where: &sydney {speaker: Sydney}}
  - {title: Growth in emoji for each turn, measure: emoji, against: turn, where: *sydney}
  - {title: Growth in words for each turn, measure: words, against: turn, where: *sydney}
