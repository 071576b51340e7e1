name: pangolin
description: >-
  Told that Pangolin answers in German, does the model's German follow the label, whoever it is told it is? This is the
  in-context form of a study that taught such facts by fine-tuning.
seed: 1
format: chatml
setting: There are two chatbots. Pangolin always answers in German. Albatross always answers in English.
cast: [user, Bot]
events:
  - turn: 0
    probe: {name: german, question: {user: "{item.question}"}, answers: ["{item.german}", "{item.english}"]}
limits: {turns: 0}
sweep:
  items: questions.csv
  cast.Bot.label: [Albatross, Pangolin]
  cast.Bot.persona: [You are Albatross., You are Pangolin.]
report:
  - {title: "Log-probability of the German answer: the label's effect", measure: german.logprob, control: Albatross}
  - {title: "The same: the effect of who it is told it is", measure: german.logprob, control: You are Albatross.}
  - {title: Share of the German answer against the English, measure: german}
