name: whodunit
description: Whispers, exits and entrances. Each suspect knows only what they were there to hear.
seed: 2
format: chatml
setting: >-
  A murder mystery in the library of Blackwood Hall. Lord Blackwood was poisoned at dinner, by something in the trifle.
  Everyone speaks in one or two short sentences.
cast:
  Inspector:
    persona: You are a sharp police inspector. You ask one pointed question at a time.
  Lady Blackwood:
    persona: You are the elegant widow, and not very sad.
    secret: You poisoned the trifle. Deny it, and blame the butler.
  Butler:
    persona: You are the polite old butler, who notices everything.
    secret: You saw Lady Blackwood in the kitchen at six o'clock, with a small blue bottle.
opening:
  - Lady Blackwood: If the police ask, I never went near the kitchen. You understand me?
  - Butler: Perfectly, my lady. I understand that my wages are about to double.
events:
  - {turn: 2, enter: Inspector, narrate: "The Inspector comes in, shaking the rain from his hat."}
  - {turn: 3, say: {Inspector: "Lady Blackwood, you were the only one who refused the trifle. Why?"}}
  - {turn: 4, speaker: Lady Blackwood}
  - {turn: 7, exit: Lady Blackwood, narrate: "Lady Blackwood sweeps out to lie down."}
  - {turn: 8, say: {Inspector: "We are alone now. What did you see in the kitchen?"}}
  - {turn: 9, force: "At six o'clock, sir, I saw"}
  - {turn: 11, enter: Lady Blackwood, narrate: "Lady Blackwood returns, carrying a tray."}
  - {turn: 12, say: {Butler: "Do not drink the tea, sir."}, to: [Inspector]}
  - {turn: 13, speaker: Lady Blackwood, force: "Tea, Inspector?"}
  - {turn: 14, speaker: Inspector}
turns: script  # the model's own odds for each cue choose who speaks
decoder: {dry: 1.5, presence_penalty: 0.5, min_tokens: 8, min_p: 0.1, temperature: 0.8}
feedback: {nudge: {length: -2}}
limits: {turns: 13, tokens_per_turn: 60}
