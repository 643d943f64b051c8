"""The LangGraph state machine of a turn."""
