"""What the hooks do. An agent waits for these, so they import as little as they can."""
