"""`validate.podSecurity`: the Pod Security Standards, with Kyverno's exclusions."""
