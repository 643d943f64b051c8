"""One typed tool for each model job, and the model sets that they load."""
