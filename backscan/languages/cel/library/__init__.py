"""The functions that expressions can call, one library to a module."""
