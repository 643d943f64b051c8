"""Ways in. Each calls `Theater` and nothing beneath it."""
