apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: has-owner
spec:
  rules:
    - name: has-owner
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Say who owns this in the label owner.
        pattern:
          metadata:
            labels:
              owner: "?*"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: own-network
spec:
  rules:
    - name: own-network
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: The node's network and processes are off limits.
        pattern:
          spec:
            =(hostNetwork): false
            =(hostPID): false
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: own-files
spec:
  rules:
    - name: own-files
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: The node's files are off limits.
        pattern:
          spec:
            =(volumes):
              - X(hostPath): "null"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: company-registry
spec:
  rules:
    - name: company-registry
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Images come from registry.example.com.
        pattern:
          spec:
            containers:
              - image: registry.example.com/*
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: fixed-tag
spec:
  rules:
    - name: fixed-tag
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Give each image a tag that does not move.
        foreach:
          - list: request.object.spec.containers
            pattern:
              image: "*:* & !*:latest"
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: bounded-memory
spec:
  rules:
    - name: bounded-memory
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Limit each container's memory to 4Gi or less.
        pattern:
          spec:
            containers:
              - resources:
                  limits:
                    memory: <=4Gi
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: sealed-containers
spec:
  rules:
    - name: sealed-containers
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Containers may neither gain privileges nor write to their image.
        pattern:
          spec:
            containers:
              - securityContext:
                  allowPrivilegeEscalation: false
                  readOnlyRootFilesystem: true
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: not-root
spec:
  rules:
    - name: not-root
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Set runAsNonRoot on the pod or on every container.
        anyPattern:
          - spec:
              securityContext:
                runAsNonRoot: true
          - spec:
              containers:
                - securityContext:
                    runAsNonRoot: true
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: few-capabilities
spec:
  rules:
    - name: few-capabilities
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Only NET_BIND_SERVICE may be added.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.containers[].securityContext.capabilities.add[] }}"
                operator: AnyNotIn
                value: [NET_BIND_SERVICE]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: tells-readiness
spec:
  rules:
    - name: tells-readiness
      match:
        any:
          - resources:
              kinds: [Pod]
      validate:
        message: Give each container a readiness probe.
        foreach:
          - list: request.object.spec.containers
            deny:
              conditions:
                any:
                  - key: "{{ contains(keys(element), 'readinessProbe') }}"
                    operator: Equals
                    value: false
