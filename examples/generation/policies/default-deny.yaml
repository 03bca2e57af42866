# A generate rule: each team's Namespace gets a NetworkPolicy, which is kept as written here.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: default-deny
  annotations:
    policies.kyverno.io/category: Networking
spec:
  rules:
    - name: deny-ingress
      match:
        any:
          - resources:
              kinds: [Namespace]
              selector:
                matchLabels:
                  cost-centre: "?*"
      generate:
        generateExisting: true
        synchronize: true
        apiVersion: networking.k8s.io/v1
        kind: NetworkPolicy
        name: default-deny
        namespace: "{{ request.object.metadata.name }}"
        data:
          spec:
            podSelector: {}
            policyTypes: [Ingress]
