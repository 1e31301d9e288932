"""Compaction: a conversation, prices and idle time in; a plan out. No I/O and no clock.

`planner.plan_call` is the way in, and `epoch.STAGES` lists what a compaction does, in order.

    step         one tool call with its result. Its *age* is the number of replies since.
    turn         a prompt and everything up to the next one.
    chapter      a turn, or a stretch of a long one: the unit that is summarised and archived.
    task         a turn, with the go-aheads and answers that continue it.
    topic        what a turn is about. It fades by the memory lifecycle and is *dead* once dormant.
    excerpt      what an old step still has to say, with the later edits of its file applied.
    passage      a function, a section or a few lines of an excerpt, kept or left out together.
    anchor       words of the user's that are kept verbatim.
    postscript   a short closing paragraph of a prompt.
    tail         the latest replies and results, as they are.
    working set  older steps, cut down to the passages that the agent is likely to need.
    draft        the next epoch while the stages fill it.
    fold         a compaction of only the stretch since the last one, which ends at the *join*.
    record       stands in a gap between kept messages, with what the agent said and did there.
    marker       says what was left out, and names the *reference* that brings it back.
    dead weight  the tokens that a compaction would remove.

Sizes are counted in Killick's own tokens. `Context` converts the provider's limits to them.
"""
