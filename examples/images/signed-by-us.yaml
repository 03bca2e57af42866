# Put in your own registry, and make the ConfigMap from your cosign key:
#   kubectl -n kyverno create configmap release-key --from-file cosign.pub
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: signed-by-us
  annotations:
    policies.kyverno.io/severity: high
    policies.kyverno.io/category: Supply chain
spec:
  rules:
    - name: release-key
      match:
        any:
          - resources:
              kinds: [Pod]
      context:
        - name: release
          configMap: {name: release-key, namespace: kyverno}
      verifyImages:
        - imageReferences: ["registry.shop.example/*"]
          # A tag will do: a running Pod is judged by the digest in its status.
          verifyDigest: false
          mutateDigest: false
          attestors:
            - entries:
                - keys:
                    publicKeys: '{{ release.data."cosign.pub" }}'
                    # Leave this out if you upload your signatures to a transparency log.
                    rekor: {ignoreTlog: true}
