"""The values that pass between packages: conversations, calls, plans, usage and tokens."""
