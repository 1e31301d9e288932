"""The local certificate authority behind `killick serve --intercept`.

It is made on first use, in Killick's home, and can vouch for the listed model hosts only.
Nothing here changes a trust store.
"""
