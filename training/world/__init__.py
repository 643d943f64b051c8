"""The small world that the pocket models learn: its words, characters and settings."""
