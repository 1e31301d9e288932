"""Standing context: finding its pieces, choosing which to trim, and bringing them back.

A **piece** is a tool, a skill, a sub-agent's description or a section of an instruction file. It
is **idle** once an agent has been offered it for ten sessions of a project and has not used it. A
**trim** stands in for a piece, and is part of the plan. Nothing here touches a clock or a disk.
"""
