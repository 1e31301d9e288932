"""The stages of a compaction. `compaction.epoch.STAGES` gives their order."""
