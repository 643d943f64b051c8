"""What decides: the Screenwriter and the language models behind it."""
