"""Log-odds that a passage is edited soon, from `benchmarks.replay.fit`."""

WEIGHTS = {
    "base": -3.46,
    "edits from memory": 0.58,
    "edits only by shell": -0.78,
    "replies since the file was touched": -0.52,
    "read again since": -0.48,
    "committed since": -0.57,
    "edits of the file": -0.41,
    "passed over": -0.61,
    "planned and not yet edited": 0.56,
    "read in part": -0.26,
    "turned to, to read a part": -1.12,
    "documentation": -0.71,
    "lines of substance": 0.29,
    "names written lately": 0.62,
    "top of the file": 0.14,
    "only in a call": -0.12,
}
