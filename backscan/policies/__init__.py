"""The types that every family of policy compiles to. Nothing here imports a family."""
