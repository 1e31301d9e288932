"""Starting an agent through a proxy, and keeping that proxy up while it runs."""
