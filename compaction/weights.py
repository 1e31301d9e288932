"""Log-odds that a passage is edited soon, from `benchmarks.replay.fit`."""

WEIGHTS = {
    "base": -3.41,
    "edits from memory": 0.42,
    "edits only by shell": -0.66,
    "replies since the file was touched": -0.58,
    "read again since": -0.53,
    "committed since": -0.51,
    "edits of the file": -0.31,
    "turned to, to read a part": -0.94,
    "documentation": -0.72,
    "lines of substance": 0.33,
    "names written lately": 0.6,
    "top of the file": 0.18,
    "only in a call": -0.13,
}
