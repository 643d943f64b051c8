"""Jobs that any process on a PostgreSQL ledger can watch, cancel and finish."""
