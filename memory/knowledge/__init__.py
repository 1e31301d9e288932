"""What Killick knows of a repository: documents, why files changed, and what is still open.

A *chunk* is a piece of one section of a document. A *link* ties a memory to a file that changed
because of it. A *briefing* is what an agent is told before it writes a file, and a file's
*companions* are those that usually change with it. A *streak* is one call failing again and again.
"""
