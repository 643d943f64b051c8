"""Rebuilds the pocket models from a seed. See docs/pocket.md."""
