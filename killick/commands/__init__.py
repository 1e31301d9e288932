"""One module for each command, listed in `killick.main`. They never import each other."""
