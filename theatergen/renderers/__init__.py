"""The methods that turn a book into a picture."""
