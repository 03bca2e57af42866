"""Writes CEL for what classic rules read: fields, variables, JMESPath and look-ups."""
