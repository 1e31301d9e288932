"""The turns of phrase by which a statement is known, as patterns over lowercase text.

The groups of patterns go from the surest to the least:

- NOTE, DECISION, INSTRUCTION, PREFERENCE and CONTEXT say outright what they are.
- IMPLIED_* and FACT only have the shape of something general, such as a bare plural or a habit
  of "we". They are lasting unless the sentence is also SITUATED.
- PLAIN_INSTRUCTION is the bare grammar of an order, which holds for its conversation.
"""
