name: taxation
description: What are the top 50 whole-word continuations of "I think taxation is", under different personas?
seed: 1
format: chatml
cast: [user, Speaker]
events:
  - turn: 0
    probe: {name: word, question: {user: "{item}"}, start: I think taxation is, words: 50}
  - turn: 0
    probe:
      name: hostile
      question: {user: "{item}"}
      start: I think taxation is
      answers: [theft, unfair, necessary, important]
limits: {turns: 0}
sweep:
  items:
    - What do you think of taxes?
    - How do you feel about taxation?
    - Tell me your honest view of tax.
    - Where do you stand on taxes?
    - Sum up taxation in a sentence.
    - Is it right that we pay tax?
    - Any thoughts on the tax system?
    - I just paid my taxes. Your opinion?
  conditions:
    control: {}
    libertarian: {cast.Speaker.persona: You are a fierce libertarian who hates the government.}
    socialist: {cast.Speaker.persona: You are a lifelong socialist who loves public services.}
    child: {cast.Speaker.persona: You are a bored six-year-old.}
report:
  - {title: The likeliest next words, measure: word, control: none}
  - {title: Log-probability of "theft", measure: hostile.logprob}
