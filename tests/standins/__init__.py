"""Random-weight stand-ins for the published models, under their real repo ids, file names and keys."""
