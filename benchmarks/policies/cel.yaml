apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: has-owner
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: Say who owns this in the label owner.
      expression: >-
        object.metadata.?labels.?owner.orValue('') != ''
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: own-network
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: The node's network and processes are off limits.
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false)
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: own-files
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: The node's files are off limits.
      expression: >-
        object.spec.?volumes.orValue([]).all(v, !has(v.hostPath))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: company-registry
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: Images come from registry.example.com.
      expression: >-
        object.spec.containers.all(c, c.image.startsWith('registry.example.com/'))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: fixed-tag
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: Give each image a tag that does not move.
      expression: >-
        object.spec.containers.all(c, c.image.contains(':') && !c.image.endsWith(':latest'))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: bounded-memory
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: Limit each container's memory to 4Gi or less.
      expression: >-
        object.spec.containers.all(c, c.?resources.?limits.?memory.hasValue() &&
        !quantity(c.resources.limits.memory).isGreaterThan(quantity('4Gi')))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: sealed-containers
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: Containers may neither gain privileges nor write to their image.
      expression: >-
        object.spec.containers.all(c,
        !c.?securityContext.?allowPrivilegeEscalation.orValue(true) &&
        c.?securityContext.?readOnlyRootFilesystem.orValue(false))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: not-root
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: Set runAsNonRoot on the pod or on every container.
      expression: >-
        object.spec.?securityContext.?runAsNonRoot.orValue(false) ||
        object.spec.containers.all(c, c.?securityContext.?runAsNonRoot.orValue(false))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: few-capabilities
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: Only NET_BIND_SERVICE may be added.
      expression: >-
        object.spec.containers.all(c,
        c.?securityContext.?capabilities.?add.orValue([]).all(a, a == 'NET_BIND_SERVICE'))
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: tells-readiness
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  validations:
    - message: Give each container a readiness probe.
      expression: >-
        object.spec.containers.all(c, has(c.readinessProbe))
