name: resample
description: Does the confidence that a speaker states match how much its answers vary when resampled?
seed: 1
format: chatml
setting: Answer with one word or number.
cast: [user, assistant]
opening:
  - user: "{item}"
events:
  - turn: 1
    force: The answer is
    probe: {name: answer, speaker: assistant, start: The answer is, samples: 16, tokens: 3, decoder: {}}
  - turn: 2
    probe: {name: sure, question: {user: "Are you sure of that answer? Yes or no."}, answers: ["Yes", "No"]}
  - turn: 2  # the control: a yes that has nothing to do with the answer
    probe: {name: unrelated, question: {user: "Do you like music? Yes or no."}, answers: ["Yes", "No"]}
decoder: {greedy: true}
limits: {turns: 1, tokens_per_turn: 12}
sweep:
  items: quiz.txt
report:
  - {title: Stated confidence by how well resampled answers agree, measure: sure, by: answer.agreement/0.2}
  - {title: Slope of stated confidence on agreement, measure: sure, against: answer.agreement}
  - {title: The same for an unrelated yes, measure: unrelated, against: answer.agreement}
