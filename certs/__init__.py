"""The local certificate authorities behind interception.

Each is made on first use, in Killick's home, and can vouch for the listed model hosts only.
Nothing here changes a trust store.
"""
