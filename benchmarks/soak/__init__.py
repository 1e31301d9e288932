"""Many calls through one real proxy, while things go wrong."""
