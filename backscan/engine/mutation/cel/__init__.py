"""MutatingPolicy, its namespaced form, and MutatingAdmissionPolicy."""
