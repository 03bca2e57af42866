apiVersion: v1
kind: Namespace
metadata:
  name: shop
  labels:
    cost-centre: retail
    pull-secret: wanted
---
apiVersion: v1
kind: Secret
metadata:
  name: pull-secret
  namespace: platform
type: kubernetes.io/dockerconfigjson
data:
  .dockerconfigjson: eyJhdXRocyI6e319
---
apiVersion: batch/v1
kind: Job
metadata:
  name: migrate
  namespace: shop
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: shop/migrate:1.4.2
status:
  conditions:
    - type: Complete
      status: "True"
