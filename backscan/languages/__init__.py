"""The expression languages of policies: CEL and JMESPath."""
