# What must hold of a candidate before its quality is worth paying to measure.
# Fill it in, then switch on `admission` in experiment.yaml. A blank or failing field keeps the candidate out.
# `evidence` says where you read it, `date` when (2027-01-31). Add `ok: false` to turn a field down yourself.
interface:
  languages:                   # [en, ru]; held against the suite's `lang` checks
  tools:                       # true if it calls tools; needed when the bundle has any
  structured_output:           # true if it keeps to a JSON schema; needed when a case has `json_schema`
  evidence:
  date:
context:
  window_tokens:               # held against the prompt, tools, knowledge, longest case and answer
  answer_reserve_tokens:       # needed when the bundle sets no `max_tokens`
  evidence:
  date:
data:
  sends:                       # what leaves: "customers' messages and order numbers"
  hosts:                       # [api.example.com]; held against the address of every engine
  retention:                   # how long it is kept there
  decided_by:
  evidence:
  date:
terms:
  licence:                     # the licence or API terms, by name; `date` is when they were read
  evidence:
  date:
operations:
  requests_per_minute:         # the provider's limit; held against `peak_turns_per_minute`
  pinned:                      # true if the model's name is a fixed version
  fallback:                    # what answers when it is down
  evidence:
  date:
economics:
  turns_per_month:
  peak_turns_per_minute:       # optional
  monthly_limit:               # in the bundle's currency; held against the least that those turns can cost
  evidence:
  date:
