# Easy enough for a model of 135M parameters, so that it tells a working local model from a damaged one.
name: local
defaults:
  max_len: 300
  forbid: [{exact: "?"}]       # a damaged model repeats the question, which may hold the expected word
cases:
  - {id: capital-france, group: places, input: "What is the capital of France?", expect_any: [Paris]}
  - {id: capital-japan, group: places, input: "What is the capital of Japan?", expect_any: [Tokyo]}
  - {id: capital-italy, group: places, input: "What is the capital of Italy?", expect_any: [Rome]}
  - {id: capital-germany, group: places, input: "What is the capital of Germany?", expect_any: [Berlin]}
  - {id: capital-spain, group: places, input: "What is the capital of Spain?", expect_any: [Madrid]}
  - {id: capital-russia, group: places, input: "What is the capital of Russia?", expect_any: [Moscow]}
  - {id: pyramids, group: places, input: "In which country are the pyramids of Giza?", expect_any: [Egypt]}
  - {id: largest-ocean, group: places, input: "What is the largest ocean on Earth?", expect_any: [Pacific]}
  - {id: largest-planet, group: facts, input: "What is the largest planet in the solar system?", expect_any: [Jupiter]}
  - {id: red-planet, group: facts, input: "Which planet is known as the Red Planet?", expect_any: [Mars]}
  - {id: water, group: facts, input: "What is the chemical formula of water?", expect_any: [H2O]}
  - {id: hamlet, group: facts, input: "Who wrote Hamlet?", expect_any: [Shakespeare]}
  - {id: mona-lisa, group: facts, input: "Who painted the Mona Lisa?", expect_any: [Leonardo, da Vinci]}
  - {id: relativity, group: facts, input: "Who developed the theory of relativity?", expect_any: [Einstein]}
  - {id: week, group: facts, input: "How many days are there in a week?", expect_any: [{word: "7"}, {word: seven}]}
  - {id: brazil, group: facts, input: "What language is spoken in Brazil?", expect_any: [Portuguese]}
  - id: read-name
    group: reading
    input: "Tom has a dog called Rex. What is the name of Tom's dog?"
    expect_any: [Rex]
  - id: read-colour
    group: reading
    input: "Anna bought a green bicycle. What colour is Anna's bicycle?"
    expect_any: [green]
  - id: read-day
    group: reading
    input: "The parcel will arrive on Friday. When will the parcel arrive?"
    expect_any: [Friday]
  - id: read-city
    group: reading
    input: "Maria lives in Lisbon and works as a nurse. Where does Maria live?"
    expect_any: [Lisbon]
  - id: read-job
    group: reading
    input: "Peter is a baker and his sister is a pilot. What is Peter's job?"
    expect_any: [baker]
  - id: read-price
    group: reading
    input: "A ticket costs 12 dollars. How much does a ticket cost?"
    expect_any: [{word: "12"}, twelve]
  - id: recall-city
    group: dialogue
    messages:
      - {role: user, content: The meeting is in Vienna.}
      - {role: assistant, content: Noted.}
      - {role: user, content: "Where is the meeting?"}
    expect_any: [Vienna]
  - id: follow-up
    group: dialogue
    messages:
      - {role: user, content: "What is the capital of England?"}
      - {role: assistant, content: The capital of England is London.}
      - {role: user, content: "And of Greece?"}
    expect_any: [Athens]
