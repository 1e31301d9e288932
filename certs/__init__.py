"""The local certificate authority behind `killick serve --intercept`."""
