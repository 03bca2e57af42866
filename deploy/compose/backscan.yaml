# The settings of docker-compose.yml's processes. Edits need no restart.
clusters:
  # The mounted kubeconfig's current context. Add entries with `context` for its others.
  - name: default
policies: [/etc/backscan/policies]
schedule: "0 * * * *"
remediation: plan
