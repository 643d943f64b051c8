"""The prompt book and the cues that change it. Pure: no torch, no I/O."""
