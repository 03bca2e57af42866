# A clone: each Namespace that asks for it gets the registry's Secret, and follows its changes.
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata:
  name: share-pull-secret
spec:
  evaluation:
    generateExisting:
      enabled: true
    synchronize:
      enabled: true
  matchConstraints:
    objectSelector:
      matchLabels:
        pull-secret: wanted
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE]
        resources: [namespaces]
  variables:
    - name: source
      expression: resource.Get("v1", "secrets", "platform", "pull-secret")
  generate:
    - expression: generator.Apply(object.metadata.name, [variables.source])
