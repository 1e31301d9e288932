"""Search over any rows of text, by keywords and vectors."""
