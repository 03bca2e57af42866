"""JMESPath in Kyverno's dialect, compiled to closures."""
