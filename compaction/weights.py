"""Log-odds that a passage is edited soon, from `benchmarks.replay.fit`."""

WEIGHTS = {
    "base": -3.0,
    "replies since the file was touched": -0.6,
    "read again since": -0.68,
    "committed since": -0.53,
    "edits of the file": -0.39,
    "turned to, to read a part": -1.03,
    "read through the shell": -0.34,
    "documentation": -0.68,
    "length": 0.18,
    "names written lately": 0.63,
    "top of the file": 0.17,
    "only in a call": -0.27,
}
