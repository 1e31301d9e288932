"""Pure: a conversation, prices and elapsed time in; a plan out."""
