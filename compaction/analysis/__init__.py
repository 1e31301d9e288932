"""What a history holds. Nothing here changes a plan."""
