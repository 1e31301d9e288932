"""A scripted agent and a simulated provider, for `killick demo`."""
