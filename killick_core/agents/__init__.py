"""What Killick knows of each agent."""
